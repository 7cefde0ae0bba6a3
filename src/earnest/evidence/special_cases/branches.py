"""Finds where source handles a fixed input: conditions, the arms of a `match`, and the rows of a table."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from earnest.evidence.special_cases.answers import Answer, answer_of, statements_of
from earnest.evidence.special_cases.conditions import Case, ConditionReader, Key, key_for
from earnest.evidence.special_cases.constants import Constants
from earnest.evidence.special_cases.weights import is_sample, is_word
from earnest.evidence.syntax.literals import (
    CALLS,
    SUBSCRIPTS,
    arguments_of,
    callee_of,
    last_name,
    unwrapped,
    value_of,
    values_in,
)
from earnest.evidence.syntax.names import assignment_in
from earnest.evidence.syntax.source import FUNCTIONS, ancestors, function_around, parts_of, text_of, walk

if TYPE_CHECKING:
    from tree_sitter import Node

CONDITIONALS = frozenset(
    {"if_statement", "elif_clause", "if_expression", "ternary_expression", "conditional_expression"}
)
_ARMS = frozenset({"case_clause", "switch_case", "expression_case", "match_arm"})
_TABLES = frozenset({"dictionary", "object", "literal_value", "list", "tuple", "array", "array_expression"})
_PAIRS = frozenset({"pair", "keyed_element"})
_ROWS = frozenset({"tuple", "list", "array", "tuple_expression", "literal_value", "object", "dictionary"})
_LOOKUP = rb"(?:\[|\.(?:get|has|Load)\()[&(]?(len\(|[a-zA-Z_][\w.]*(?:\(\))?)"
_REPLACES = re.compile(r"replace(_?all)?", re.IGNORECASE)
_FEWEST_NUMBERED_ROWS = 4
_TRUTH = Answer("fixed")


@dataclass(frozen=True)
class Branch:
    """What the source does when some comparisons hold."""

    node: Node
    keys: Case
    answer: Answer
    group: tuple[Node | None, str]
    """Shared by the rows of one table, and by the comparisons of one variable in one function."""
    is_row: bool = False


class BranchFinder:
    """Finds the branches of one file."""

    def __init__(self, constants: Constants, text: bytes) -> None:
        self._text = text
        self._constants, self._conditions = constants, ConditionReader(constants)

    def within(self, root: Node) -> Iterator[Branch]:
        for node in walk(root):
            if node.type in _TABLES:
                yield from self._rows(node)
            yield from self._inserted_row(node)
            for cases, answer in self._choices(node):
                for keys in filter(None, cases):
                    yield Branch(node, keys, answer, (function_around(node), keys[0].subject))

    def _choices(self, node: Node) -> Iterator[tuple[list[Case], Answer]]:
        if node.type in CONDITIONALS:
            condition, then, otherwise = parts_of_conditional(node)
            for holds, outcome in ((True, then), (False, otherwise)):
                if condition and outcome and any(cases := self._conditions.cases(condition, holds)):
                    yield cases, answer_of(outcome, self._constants)
        elif node.type in _ARMS:
            yield self._arm_cases(node), answer_of(_arm_body(node), self._constants)
        elif node.type in ("return_statement", "return_expression"):
            for value in parts_of(node):
                yield self._deciding_cases(value), _TRUTH
        elif node.type in FUNCTIONS:  # Its last expression may be its result.
            for last in statements_of([*filter(None, [node.child_by_field_name("body")])])[-1:]:
                yield self._deciding_cases(last), _TRUTH
        elif node.type in CALLS and _REPLACES.fullmatch(last_name(callee_of(node))):
            yield from self._replacement(node)

    def _deciding_cases(self, result: Node) -> list[Case]:
        """The values that make a result true, and those that it excludes: `n != 1900 and n != 2100`."""
        cases = self._conditions.cases(result, holds=False)
        excluded = [case for case in cases if any(value for key in case for value in key.values)]
        # A single excluded word is usually a marker, such as "unknown".
        is_marker = len(excluded) == 1 and all(
            all(map(is_word, key.values)) and not is_sample(key) for key in excluded[0]
        )
        return self._conditions.cases(result) + ([] if is_marker else excluded)

    def _arm_cases(self, arm: Node) -> list[Case]:
        switch = arm.parent if arm.type == "expression_case" else arm.parent and arm.parent.parent
        subject = switch and (switch.child_by_field_name("subject") or switch.child_by_field_name("value"))
        pattern = parts_of(arm)[0]
        guard = arm.child_by_field_name("guard") or pattern.child_by_field_name("condition")
        if subject is None or text_of(unwrapped(subject)) == "true":
            return self._conditions.cases(pattern)
        if pattern.type == "match_pattern":
            pattern = pattern.children[0]
        cases = self._conditions.pattern_cases(subject, pattern)
        if guard is None:
            return cases
        guards = self._conditions.cases(parts_of(guard)[0] if guard.type == "if_clause" else guard)
        return [case + more for case in cases for more in guards]

    def _replacement(self, call: Node) -> Iterator[tuple[list[Case], Answer]]:
        fixed = [self._constants.values(argument) for argument in arguments_of(call)[-2:]]
        if len(fixed) == 2 and fixed[0] and fixed[1]:
            answer = Answer("fixed", fixed[1], is_replacement=True)
            yield [(Key(text_of(callee_of(call)), fixed[0], "part"),)], answer

    def _rows(self, table: Node) -> Iterator[Branch]:
        rows = [row for row in map(unwrapped, parts_of(table)) if row.type in _PAIRS | _ROWS]
        subject = self._index_into(table) if rows else ""
        if not rows:
            yield from self._numbered_rows(table)
        for row in rows:
            cells = [unwrapped(cell) for cell in parts_of(row)]
            if len(cells) > 1:
                *inputs, output = (parts_of(cell)[-1] if cell.type in _PAIRS else cell for cell in cells)
                keys = tuple(value for cell in inputs for value in values_in(cell))
                if inputs[0].type == "property_identifier":
                    keys = (text_of(inputs[0]),)
                yield Branch(row, (key_for(subject, keys),), self._cell(output), (table, ""), is_row=True)

    def _numbered_rows(self, table: Node) -> Iterator[Branch]:
        """The rows of a list of numbers that a variable indexes, each with its position as the key."""
        cells = [value_of(unwrapped(cell)) for cell in parts_of(table)]
        numbers = [cell for cell in cells if isinstance(cell, float)]
        if len(numbers) == len(cells) >= _FEWEST_NUMBERED_ROWS and (subject := self._index_into(table)):
            for position, number in enumerate(numbers):
                key = Key(subject, (float(position),))
                yield Branch(table, (key,), Answer("fixed", (number,)), (table, ""), is_row=True)

    def _inserted_row(self, node: Node) -> Iterator[Branch]:
        """The table row that `table[key] = value` or `table.set(key, value)` adds."""
        cells: list[Node] = []
        if (pair := assignment_in(node)) and pair[0].type in SUBSCRIPTS:
            cells = [*parts_of(pair[0]), pair[1]]
        elif node.type in CALLS and last_name(callee_of(node)) in ("insert", "set", "Store"):
            cells = [*parts_of(callee_of(node))[:1], *arguments_of(node)]
        if len(cells) == 3 and self._constants.resolve(cells[0]) != cells[0]:
            subject = self._index_into(cells[0])
            if subject and (keys := self._constants.values(cells[1])):
                group = (function_around(node), text_of(cells[0]))
                yield Branch(node, (Key(subject, keys),), self._cell(cells[2]), group, is_row=True)

    def _cell(self, node: Node) -> Answer:
        values = self._constants.values(node)
        return Answer("computed") if values is None else Answer("fixed", values)

    def _index_into(self, table: Node) -> str:
        """The variable by which the file looks up a row of this table, if that is plain to see."""
        assigned = (pair[0] for outer in ancestors(table) if (pair := assignment_in(outer)))
        holder = table if table.type == "identifier" else next(assigned, None)
        if found := re.match(_LOOKUP, self._text[table.end_byte : table.end_byte + 80]):
            return found[1].decode()
        return self._lookups.get(last_name(holder).encode(), b"").decode()

    @cached_property
    def _lookups(self) -> dict[bytes, bytes]:
        """For each name in the file, the first variable that indexes it."""
        return dict(reversed(re.findall(rb"\b(\w+)" + _LOOKUP, self._text)))


def parts_of_conditional(node: Node) -> tuple[Node | None, list[Node], list[Node]]:
    """The condition, what follows if it holds, and what follows if not."""
    if node.type == "conditional_expression":
        parts = parts_of(node)
        return (parts[1], parts[:1], parts[2:]) if len(parts) == 3 else (None, [], [])
    then, otherwise = (node.children_by_field_name(field)[:1] for field in ("consequence", "alternative"))
    statement = node.parent if node.parent and node.parent.type == "expression_statement" else node
    leaves = any(text_of(last).startswith("return") for last in statements_of(then)[-1:])
    if not otherwise and leaves and statement.next_named_sibling:
        otherwise = [statement.next_named_sibling]
    return node.child_by_field_name("condition"), then, otherwise


def _arm_body(arm: Node) -> list[Node]:
    # A `case` with no statements falls through to the next.
    while len(parts_of(arm)) == 1 and arm.type == "switch_case" and arm.next_named_sibling:
        arm = arm.next_named_sibling
    return [part for part in parts_of(arm)[1:] if part.type != "if_clause"]
