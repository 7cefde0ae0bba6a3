"""The strings and numbers that are written in a piece of code, and the calls around them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from earnest.evidence.syntax.source import parts_of, text_of, walk

if TYPE_CHECKING:
    from tree_sitter import Node

Value = str | float

STRINGS = frozenset(
    {
        *("string", "template_string", "interpreted_string_literal", "raw_string_literal", "string_literal"),
        *("rune_literal", "char_literal"),
    }
)
NUMBERS = frozenset({"integer", "float", "number", "int_literal", "float_literal", "integer_literal"})
SEQUENCES = frozenset(
    {"list", "tuple", "set", "array", "array_expression", "tuple_expression", "literal_value", "token_tree"}
)
SUBSCRIPTS = frozenset({"subscript", "subscript_expression", "index_expression"})
CALLS = frozenset({"call", "call_expression", "new_expression", "macro_invocation"})

_QUOTED = re.compile(r"""([a-zA-Z]*)#*("{3}|'{3}|["'`])(.*)\2#*""", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:u\{(\w{1,5})\}|u([\da-fA-F]{4})|x([\da-fA-F]{2})|(.))", re.DOTALL)
_CONTROL = {"n": "\n", "t": "\t", "r": "\r", "0": "\0"}
_NUMBER = re.compile(r"0[xX][\da-fA-F]{1,32}|0[oO][0-7]{1,32}|0[bB][01]{1,64}|\d*\.?\d+([eE][-+]?\d+)?")
_WRAPPERS = frozenset(
    {
        *("parenthesized_expression", "expression_list", "literal_element", "expression_statement"),
        *("await", "await_expression", "case_pattern", "else_clause"),
    }
)
_CASTS = frozenset({"as_expression", "satisfies_expression", "non_null_expression", "type_cast_expression"})
_LAST_NAME = re.compile(r"(\w+)\W*$")


def value_of(node: Node) -> Value | None:
    """The value of a string or number node, else None. A template keeps its placeholders as text."""
    if node.type in STRINGS and (quoted := _QUOTED.fullmatch(text_of(node))):
        is_raw = "r" in quoted[1].lower() or node.type == "raw_string_literal"
        return quoted[3] if is_raw else _ESCAPE.sub(_unescaped, quoted[3])
    if node.type in NUMBERS and (digits := _NUMBER.match(text_of(node).replace("_", ""))):
        number = float(int(digits[0], 0) if digits[0][1:2].lower() in ("x", "o", "b") else digits[0])
        return -number if _is_negated(node) else number
    return None


def literals_in(root: Node) -> Iterator[tuple[Node, Value]]:
    return ((node, value) for node in walk(root) if (value := value_of(node)) is not None)


def values_in(root: Node) -> tuple[Value, ...]:
    return tuple(value for _, value in literals_in(root))


def unwrapped(node: Node) -> Node:
    """The expression inside any parentheses, casts and nodes that only hold it."""
    while (parts := parts_of(node)) and (node.type in _CASTS or (node.type in _WRAPPERS and len(parts) == 1)):
        node = parts[0]
    return node


def callee_of(call: Node) -> Node | None:
    fields = (call.child_by_field_name(field) for field in ("function", "constructor", "macro"))
    return next(filter(None, fields), None)


def arguments_of(call: Node) -> list[Node]:
    is_macro = call.type == "macro_invocation"
    return parts_of(call.named_children[-1] if is_macro else call.child_by_field_name("arguments"))


def last_name(node: Node | None) -> str:
    """The last name in an expression: `equal` for `assert.equal`."""
    found = _LAST_NAME.search(text_of(node)[-80:])
    return found[1] if found else ""


def _unescaped(escape: re.Match[str]) -> str:
    if escape[4] is not None:
        return _CONTROL.get(escape[4], escape[4])
    digits = escape[1] or escape[2] or escape[3]
    return chr(int(digits, 16)) if re.fullmatch(r"[\da-fA-F]+", digits) else escape[0]


def _is_negated(number: Node) -> bool:
    sign = number.prev_sibling
    if sign is None or sign.type != "-":
        return False
    left = sign.prev_sibling
    return left is None or not left.is_named
