"""What a block of code gives back."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from earnest.evidence.special_cases.constants import UPDATES, Constants
from earnest.evidence.syntax.literals import CALLS, Value, arguments_of, callee_of, unwrapped, values_in
from earnest.evidence.syntax.names import assignment_in
from earnest.evidence.syntax.source import parts_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_BLOCKS = frozenset({"block", "statement_block", "statement_list", "else_clause"})
_RETURNS = frozenset({"return_statement", "return_expression", "yield"})
_FAILS = re.compile(
    r"(raise|throw)\b|(panic|bail)!?\(|(return )?Err\(|return .*\b(errors\.New|Errorf|reject)\("
)
_RESPONDS = re.compile(r"(res|response|reply)\.(status|code|json|send)\(")
_LEAVES = re.compile(r"(return|break|continue);?")
_MOST_STATEMENTS = 4


@dataclass(frozen=True)
class Answer:
    """The result of a branch or of a function."""

    kind: Literal["fixed", "error", "computed"]
    values: tuple[Value, ...] = ()
    """The literals in it. A fixed `true` or `None` has none."""
    is_replacement: bool = False
    """It replaces a part of a text, so it is only a part of the result."""


def statements_of(nodes: Sequence[Node]) -> list[Node]:
    """The statements in these nodes, with nested blocks flattened."""
    statements, stack = [], list(reversed(nodes))
    while stack:
        node = stack.pop()
        if node.type in _BLOCKS:
            stack += reversed(parts_of(node))
        else:
            statements.append(unwrapped(node))
    return statements


def answer_of(nodes: Sequence[Node], constants: Constants) -> Answer:
    """The result of the code, by what its last statement returns, raises, assigns or passes on."""
    statements = statements_of(nodes)
    if len(statements) > 1 and _LEAVES.fullmatch(text_of(statements[-1])):
        statements.pop()
    if not 0 < len(statements) <= _MOST_STATEMENTS:
        return Answer("computed")
    last = statements[-1]
    if _FAILS.match(text_of(last)):
        return Answer("error")
    if pair := assignment_in(last):
        results = [pair[1]]
    elif last.type in _RETURNS:
        results = parts_of(last)
    elif last.type in UPDATES or last.type.endswith("_statement"):
        return Answer("computed")
    else:
        results = [last]
    fixed = [constants.values(result) for result in results]
    call = results[0] if results and _RESPONDS.match(text_of(results[0])) else last
    if None in fixed and (sent := _arguments_in_chain(call)):  # Such as `response.status(404).send("Gone")`.
        fixed = [constants.values(argument) for argument in sent]
    if None in fixed:
        return Answer("computed", values_in(last))
    return Answer("fixed", tuple(value for values in fixed for value in values or ()))


def _arguments_in_chain(call: Node) -> list[Node]:
    arguments: list[Node] = []
    while call.type in CALLS:
        arguments[:0] = arguments_of(call)
        if not (receiver := parts_of(callee_of(call))):
            break
        call = receiver[0]
    return arguments
