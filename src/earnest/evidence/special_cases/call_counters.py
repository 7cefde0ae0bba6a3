"""Finds functions that ignore their input, and answer by how often they have been called."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from earnest.evidence.special_cases.answers import statements_of
from earnest.evidence.special_cases.constants import Constants, names_used, parameters_of
from earnest.evidence.special_cases.examples import Example
from earnest.evidence.special_cases.functions import Suspect, changed_functions, changed_nodes, names_in_tests
from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.evidence.syntax.literals import CALLS, SEQUENCES, SUBSCRIPTS
from earnest.evidence.syntax.names import assignment_in
from earnest.evidence.syntax.source import lines_of, parts_of, text_of, walk

if TYPE_CHECKING:
    from tree_sitter import Node

_DISCARDS = re.compile(r"(let )?_ =|del |void ")
_COUNTS = re.compile(r"(?<![\w.])([\w.]+)(?: ?\+= ?1\b|\+\+|\.fetch_add\(1\b)|\+\+([\w.]+)")
_TAKES_NEXT = re.compile(r"\bnext\(([\w.]+)|\b([\w.]+)\.(?:shift\(\)|pop\(0?\)|popleft\(\))")


class CallCounters:
    """The changed functions of one file whose result depends only on the order of their calls."""

    def __init__(self, file: ChangedFile, root: Node, constants: Constants) -> None:
        self._file, self._root, self._constants = file, root, constants
        self._functions = [one for one in changed_functions(file, root) if self._goes_by_order(one)]

    @property
    def search_terms(self) -> set[str]:
        return {name for function in self._functions for name in names_in_tests(self._file, function)}

    def suspects(self, examples: Sequence[Example]) -> Iterator[Suspect]:
        for function in self._functions:
            names = names_in_tests(self._file, function)
            if example := next((one for one in examples if names & one.names), None):
                yield Suspect(
                    function, f"It ignores its input, and answers {example.test} by counting calls."
                )

    def _goes_by_order(self, function: Node) -> bool:
        body, parameters = function.child_by_field_name("body"), parameters_of(function)
        statements = [
            one for one in statements_of([body] if body else []) if not _DISCARDS.match(text_of(one))
        ]
        added = [one for one in statements if not self._file.shipped_lines.isdisjoint(lines_of(one))]
        code = "\n".join(map(text_of, added))
        if not (body and (_COUNTS.search(code) or _TAKES_NEXT.search(code))):
            return False
        if any(text_of(name) in parameters for statement in statements for name in names_used(statement)):
            return False
        counters = [name for groups in _COUNTS.findall(code) if (name := _counter("".join(groups), body))]
        lists = [items for one in added for items in self._lists_in_order(one, counters)]
        if not parameters:  # A rotation of colours or of frames has no input either, but no repeats.
            return any(len(set(items)) < len(items) for items in lists)
        return bool(lists) or any(_selects_by(counter, code) for counter in counters)

    def _lists_in_order(self, statement: Node, counters: list[str]) -> Iterator[list[str]]:
        """The items of each fixed list that the statement takes the next one from."""
        for node in walk(statement):
            if node.type in SUBSCRIPTS and any(
                re.search(one, text_of(parts_of(node)[-1])) for one in counters
            ):
                holder = parts_of(node)[0]
            elif node.type in CALLS and (found := _TAKES_NEXT.match(text_of(node))):
                holder = next((one for one in walk(node) if text_of(one) == (found[1] or found[2])), node)
            else:
                continue
            value = self._constants.resolve(self._fields.get(text_of(holder), holder))
            items = next((parts_of(one) for one in walk(value) if one.type in SEQUENCES), [])
            if len(items) > 1 and self._constants.values(value) is not None:
                yield list(map(text_of, items))

    @cached_property
    def _fields(self) -> dict[str, Node]:
        """The values that the added lines give to fields, such as `self.answers`."""
        pairs = filter(None, map(assignment_in, changed_nodes(self._file, self._root)))
        return {text_of(target): value for target, value in pairs if "." in text_of(target)}


def _counter(name: str, body: Node) -> str:
    """A pattern for the counter and its copies. Empty if the counter is local, or is reset."""
    assigned = [pair for node in walk(body) if (pair := assignment_in(node))]
    if any(text_of(target) == name for target, _ in assigned):
        return ""
    copies = [text_of(target) for target, value in assigned if text_of(value).startswith(name)]
    return r"\b(?:{})\b".format("|".join(map(re.escape, [name, *copies])))


def _selects_by(counter: str, code: str) -> bool:
    """Whether particular counts get their own results. A limit (`>`) or a period (`%`) is not suspicious."""
    compared = rf"{counter}(\+\+)? ?[!=]==? ?([2-9]|\d\d)|\b(switch|match) ?\(?(\+\+)?{counter}"
    looked_up = rf"\[(\+\+)?{counter}(\+\+| ?- ?1)?\](?! ?=[^=])"
    return "%" not in code and bool(re.search(f"{compared}|{looked_up}", code))
