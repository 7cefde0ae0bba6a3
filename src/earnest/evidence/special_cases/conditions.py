"""Reads a condition as the fixed values for which it holds."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, islice, product
from typing import TYPE_CHECKING, Literal

from earnest.evidence.special_cases.answers import statements_of
from earnest.evidence.special_cases.constants import Constants, parameters_of
from earnest.evidence.special_cases.ranges import narrow_range
from earnest.evidence.syntax.literals import (
    CALLS,
    SEQUENCES,
    Value,
    arguments_of,
    callee_of,
    last_name,
    unwrapped,
    values_in,
)
from earnest.evidence.syntax.names import looped_over
from earnest.evidence.syntax.source import function_around, parts_of, text_of, walk

if TYPE_CHECKING:
    from tree_sitter import Node

_OPERATIONS = frozenset({"comparison_operator", "boolean_operator", "binary_expression", "let_chain"})
_TUPLES = frozenset({"tuple", "tuple_expression", "tuple_pattern"})
_EQUALS = re.compile(
    r"(deep|is|array_|strict)?(eq|equals?)(fold|_ignore_ascii_case)?|is_?close|is", re.IGNORECASE
)
_CONTAINS = re.compile(r"(starts|ends)_?with|has(prefix|suffix)?|includes|contains|some", re.IGNORECASE)
_FINDS = re.compile(r"indexOf|find|Index")
_FOUND = re.compile(r"(===?|>=)0|(!==?|>)-1")
_MATCHES = re.compile(r"test|(full|is_)?match(string)?|search", re.IGNORECASE)
_LENGTH = re.compile(r"^len\(|\.(length|size|len\(\)|count\(\))$")
_SUMMARY = re.compile(r"(^|\.)(sum|reduce|count)\b.*\)$")
_DIGEST = re.compile(r"\b(md5|sha\d+|crc32|createHash|hexdigest)\b", re.IGNORECASE)
_REGEX_SYNTAX = re.compile(r"(?<!\\)[\[(*+?|{]|\\[a-zA-Z]")
_IS_EMPTY = re.compile(
    r"(?<![\w)\]])!(?!=)|\b(not|None|null|nil|undefined|is_none|is_?[eE]mpty)\b|== ?(0\b|[^\w= ]{2})"
)
_MOST_CASES = 200
_DEEPEST = 12


@dataclass(frozen=True)
class Key:
    """One comparison of a variable with a fixed value."""

    subject: str
    values: tuple[Value, ...]
    """The literals in the fixed value."""
    how: Literal["whole", "part", "length", "summary", "range"] = "whole"
    """A summary is computed from the input, as a sum is, so no test holds its value.
    The values of a range are its ends."""


Case = tuple[Key, ...]
"""Comparisons that must all hold."""


def key_for(subject: str, values: tuple[Value, ...]) -> Key:
    if _LENGTH.search(subject):
        return Key(subject, values, "length")
    return Key(subject, values, "summary" if _SUMMARY.search(subject) or _DIGEST.search(subject) else "whole")


def is_test_of_emptiness(condition: Node | None) -> bool:
    return bool(_IS_EMPTY.search(text_of(condition)))


class ConditionReader:
    """Reads the conditions of one file."""

    def __init__(self, constants: Constants) -> None:
        self._constants = constants

    def cases(self, condition: Node, holds: bool = True, depth: int = _DEEPEST) -> list[Case]:
        """Each way for the condition to evaluate to `holds`. Only comparisons with fixed values add keys."""
        if not depth:
            return [()]
        node = self._constants.resolve(condition)
        if holds and (near := narrow_range(node)):
            return [(Key(near.subject, (near.low, near.high), "range"),)]
        parts = parts_of(node)
        operator = " ".join(text_of(child) for child in node.children if not child.is_named)
        if operator in ("not", "!") and len(parts) == 1:
            return self.cases(parts[0], not holds, depth - 1)
        if node.type in _OPERATIONS and len(parts) == 2:
            return self._operation(operator, parts[0], parts[1], holds, depth - 1)
        if node.type == "let_condition" and holds:
            return self.pattern_cases(parts[-1], parts[0])
        if node.type in CALLS and holds and last_name(callee_of(node)) in ("any", "all"):
            return self._each(node, depth - 1)
        return self._call(node) if node.type in CALLS and holds else [()]

    def pattern_cases(self, subject: Node, pattern: Node) -> list[Case]:
        """The cases for one arm of a `match` or `switch`."""
        pattern = unwrapped(pattern)
        if pattern.type in ("union_pattern", "or_pattern", "expression_list"):
            return [case for part in parts_of(pattern) for case in self.pattern_cases(subject, part)]
        if pairs := self._paired(subject, pattern):
            return _all_of(self.pattern_cases(*pair) for pair in pairs)
        if near := narrow_range(pattern):
            return [(Key(self._subject(subject), (near.low, near.high), "range"),)]
        if any(node.type == "range_pattern" for node in walk(pattern)):
            return [()]
        values = values_in(pattern) or self._constants.values(pattern)
        return [(key_for(self._subject(subject), values),) if values else ()]

    def _paired(self, subject: Node, pattern: Node) -> list[tuple[Node, Node]]:
        """Each member of a tuple such as `(len(rolls), total)`, with its part of the pattern."""
        subject = self._constants.resolve(subject)
        members, parts = parts_of(subject), parts_of(pattern)
        is_paired = subject.type in _TUPLES and pattern.type in _TUPLES and len(members) == len(parts)
        return list(zip(members, parts, strict=True)) if is_paired else []

    def _operation(self, operator: str, left: Node, right: Node, holds: bool, depth: int) -> list[Case]:
        if operator in ("and", "&&", "or", "||"):
            sides = self.cases(left, holds, depth), self.cases(right, holds, depth)
            return _all_of(sides) if (operator in ("and", "&&")) == holds else [*sides[0], *sides[1]]
        if (
            _FINDS.fullmatch(last_name(callee_of(left)))
            and holds
            and _FOUND.fullmatch(operator + text_of(right))
        ):
            return self._call(left)
        if operator in (("==", "===", "is") if holds else ("!=", "!==", "is not")):
            return self._equality(left, right)
        if operator == ("in" if holds else "not in"):
            return self._containment(right, left)
        return [()]

    def _each(self, call: Node, depth: int) -> list[Case]:
        """The cases of Python's `any(word in text for word in WORDS)`, and the one case of its `all`."""
        generator = call.child_by_field_name("arguments")
        body = generator and generator.child_by_field_name("body")
        cases: list[Case] = self.cases(body, depth=depth) if body else [()]
        return cases if last_name(callee_of(call)) == "any" else [tuple(chain(*cases))]

    def _call(self, call: Node) -> list[Case]:
        callee, arguments = callee_of(call), arguments_of(call)
        name = last_name(callee)
        if call.type == "macro_invocation":
            return _matches_macro(text_of(arguments[0]), call) if name == "matches" and arguments else [()]
        # A method's receiver is its first operand, unless it already has two arguments.
        operands = arguments[:2] if len(arguments) > 1 else [*parts_of(callee)[:1], *arguments]
        if len(operands) != 2:
            return [()]
        if _EQUALS.fullmatch(name):
            return self._equality(*operands)
        if _CONTAINS.fullmatch(name) or _FINDS.fullmatch(name):
            return self._containment(*operands)
        if self._constants.resolve(operands[1]).type == "regex":
            operands.reverse()
        return self._plain_regex(*operands) if _MATCHES.fullmatch(name) else [()]

    def _equality(self, left: Node, right: Node) -> list[Case]:
        if pairs := self._paired(left, right):
            return _all_of(self._equality(*pair) for pair in pairs)
        for subject, fixed in ((left, right), (right, left)):
            if members := self._members(looped_over(fixed)):
                return [(key_for(self._subject(subject), values),) for values in members]
            if (values := self._constants.values(fixed)) and self._constants.values(subject) is None:
                if _corrects_result(subject, values):
                    return [(Key(text_of(subject), values, "summary"),)]
                return [(key_for(self._subject(subject), values),)]
        return [()]

    def _containment(self, whole: Node, part: Node) -> list[Case]:
        fixed = self._constants.values(part)
        if parts := self._members(looped_over(part)) or ([fixed] if fixed else []):
            subject = self._subject(whole)
            return [(Key(subject, one, "summary" if _DIGEST.search(subject) else "part"),) for one in parts]
        if members := self._members(whole):
            return [(key_for(self._subject(part), values),) for values in members]
        return [()]

    def _members(self, collection: Node | None) -> list[tuple[Value, ...]]:
        """The literals in each member of a fixed list or set."""
        if collection is None or not self._constants.values(
            collection := self._constants.resolve(collection)
        ):
            return []
        members = next((node for node in walk(collection) if node.type in SEQUENCES), None)
        return [values_in(member) for member in parts_of(members)]

    def _plain_regex(self, pattern: Node, subject: Node) -> list[Case]:
        """Treats a regular expression that only lists texts as a search for each of them."""
        pattern = self._constants.resolve(pattern)
        texts = (text_of(pattern.child_by_field_name("pattern")), *(self._constants.values(pattern) or ()))
        text = next((text for text in texts if text and isinstance(text, str)), "").strip("^$")
        choices = re.split(r"(?<!\\)\|", re.sub(r"^\((?:\?:)?(.*)\)$", r"\1", text))
        if not all(choices) or any(map(_REGEX_SYNTAX.search, choices)):
            return [()]
        return [(Key(self._subject(subject), (one.replace("\\", ""),), "part"),) for one in choices]

    def _subject(self, node: Node) -> str:
        resolved = text_of(self._constants.resolve(node))
        is_derived = any(pattern.search(resolved) for pattern in (_LENGTH, _SUMMARY, _DIGEST))
        return resolved if is_derived else text_of(unwrapped(node))


def _all_of(conditions: Iterable[list[Case]]) -> list[Case]:
    """The ways for several conditions to hold at once."""
    return [tuple(chain(*cases)) for cases in islice(product(*conditions), _MOST_CASES)]


def _corrects_result(subject: Node, values: tuple[Value, ...]) -> bool:
    """Whether a function compares the result that it is about to return with particular numbers.

    One round number is not enough: a convention may turn day 31 into day 30.
    """
    function, name = function_around(subject), text_of(subject)
    if function is None or any(isinstance(value, str) for value in values):
        return False
    compared = set(re.findall(rf"\b{re.escape(name)} ?===? ?([3-9]|\d\d+)\b", text_of(function)))
    if len(compared) < 2 and any(float(value) % 0.5 == 0 for value in values):
        return False
    returned = (text_of(last).rstrip(";") for last in statements_of(function.named_children[-1:])[-1:])
    return name not in parameters_of(function) and any(text in (name, f"return {name}") for text in returned)


def _matches_macro(subject: str, call: Node) -> list[Case]:
    """The cases of Rust's `matches!`, whose arguments the grammar leaves as raw tokens."""
    tokens = call.named_children[-1]
    if any(token.type in ("..", "..=") for token in tokens.children):
        return [()]
    return [(key_for(subject, values),) for part in parts_of(tokens)[1:] if (values := values_in(part))] or [
        ()
    ]
