"""Faults inside expressions: an operand is left out, or an operator or a value is changed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from earnest.evidence.mutation.exempt import STRINGS, statements_in
from earnest.evidence.mutation.mutant import Fault, Replacement
from earnest.evidence.mutation.statements import BRANCHES, CHOICES, condition_of
from earnest.evidence.syntax.languages import Family
from earnest.evidence.syntax.source import ancestors, parts_of, text_of, walk

if TYPE_CHECKING:
    from tree_sitter import Node

_BINARY = {"binary_operator", "boolean_operator", "comparison_operator", "binary_expression"}
_LOGICAL = {"and", "or", "&&", "||", "??"}
_ARITHMETIC = {"+": "-", "-": "+", "*": "/", "/": "*", "//": "*", "<<": ">>", ">>": "<<"}
_NEGATED = {"==": "!=", "!=": "==", "===": "!==", "!==": "===", "in": "not in", "is": "is not"}
_BOUNDARY = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_FLIPPED = {"True": "False", "False": "True", "true": "false", "false": "true"}
_NUMBERS = {"integer", "float", "number", "int_literal", "float_literal", "integer_literal"}
_LOOPS = {"while_statement", "while_expression", "for_statement", "for_clause", "do_statement"}


def operator_faults(node: Node, family: Family) -> Iterator[Replacement]:
    parts = [child for child in node.children if not child.is_extra] if node.type in _BINARY else []
    if len(parts) != 3:
        return
    left, operator, right = parts
    sign = operator.type
    if sign in _LOGICAL:
        yield from _without_an_operand(node, left, sign, right, family)
    elif sign in _ARITHMETIC and not _joins_text(node) and text_of(right) not in _neutral_for(sign):
        yield _swap(Fault.OPERATOR, operator, _ARITHMETIC[sign])
    elif sign in _NEGATED and not _is_forced(node):
        yield _swap(Fault.OPERATOR, operator, _NEGATED[sign])
    elif sign in _BOUNDARY and not _is_clamp(node, left, right):
        yield _swap(Fault.BOUNDARY, operator, _BOUNDARY[sign])


def value_faults(node: Node) -> Iterator[Replacement]:
    text = text_of(node) if node.type in _NUMBERS | STRINGS | {"true", "false", "boolean_literal"} else ""
    parent = node.parent
    if not (text and parent) or parent.type in _LOOPS:
        return
    if text in _FLIPPED:
        yield _swap(Fault.VALUE, node, _FLIPPED[text])
    elif re.fullmatch(r"(0|[1-9]\d{0,5})(\.\d+)?", text) and not _is_incidental(node):
        whole, point, fraction = text.partition(".")
        yield _swap(Fault.VALUE, node, f"{int(whole) + 1}{point}{fraction}")


def _without_an_operand(
    node: Node, left: Node, sign: str, right: Node, family: Family
) -> Iterator[Replacement]:
    if _is_loop_condition(node):
        return  # The loop would often never end.
    for kept, dropped in ((left, right), (right, left)):
        if text_of(dropped.child_by_field_name("operator")) == sign:
            continue  # Its own operands are left out one at a time.
        built = None
        if family in ("go", "rust"):
            neutral = "true ||" if sign == "&&" else "false &&"
            built = f"{text_of(kept)} {sign} ({neutral} {text_of(dropped)})"
        yield Replacement(Fault.OPERAND, node.start_byte, node.end_byte, text_of(kept), built)


def _swap(fault: Fault, node: Node, text: str) -> Replacement:
    return Replacement(fault, node.start_byte, node.end_byte, text)


def _neutral_for(sign: str) -> tuple[str, ...]:
    return ("1", "1.0") if sign in ("*", "/", "//") else ("0", "0.0")


def _joins_text(node: Node) -> bool:
    return any(part.type in STRINGS for part in walk(node, lambda part: part.type in _BINARY | STRINGS))


def _is_forced(node: Node) -> bool:
    """Whether the node is in a condition, which other mutants already force to true and to false."""
    outer = next((one for one in ancestors(node) if one.type in BRANCHES | CHOICES), None)
    condition = outer and condition_of(outer)
    return condition is not None and condition.start_byte <= node.start_byte < condition.end_byte


def _is_loop_condition(node: Node) -> bool:
    around = (outer for outer in ancestors(node) if outer.type not in _BINARY | {"parenthesized_expression"})
    return next(around).type in _LOOPS


def _is_incidental(number: Node) -> bool:
    """Whether to skip a number: comparisons have their own mutants, and Go ignores values beside an error."""
    if (parent := number.parent) is None:
        return False
    is_compared = any(child.type in _BOUNDARY | _NEGATED for child in parent.children)
    return is_compared or (parent.type == "expression_list" and text_of(parts_of(parent)[-1]) == "err")


def _is_clamp(comparison: Node, left: Node, right: Node) -> bool:
    """Whether it is a clamp such as `if x > limit: x = limit`, where `>` and `>=` give the same result."""
    outer = next((one for one in ancestors(comparison) if one.type in BRANCHES | CHOICES), None)
    if outer is None or condition_of(outer) != comparison:
        return False
    branch = statements_in(outer.child_by_field_name("consequence") or parts_of(outer)[0])
    bounds = [text_of(left), text_of(right), f"-{text_of(left)}"]
    if not any(side.type in _NUMBERS for side in (left, right)):
        bounds.append("0")  # As in clamping a difference at zero.
    results = (re.sub(r"^return |^[^=(]+ = |;$", "", text_of(statement)) for statement in branch)
    return any(result in bounds for result in results)
