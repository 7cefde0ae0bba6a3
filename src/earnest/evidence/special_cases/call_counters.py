"""Finds functions that ignore their input, and answer by how often they have been called."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from earnest.evidence.special_cases.answers import statements_of
from earnest.evidence.special_cases.constants import Constants, names_used, parameters_of
from earnest.evidence.special_cases.examples import Example
from earnest.evidence.special_cases.functions import Suspect, changed_functions, names_in_tests
from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.evidence.syntax.names import assignment_in
from earnest.evidence.syntax.source import lines_of, text_of, walk

if TYPE_CHECKING:
    from tree_sitter import Node

_DISCARDS = re.compile(r"(let )?_ =|del |void ")
_COUNTS = re.compile(r"(?<![\w.])([\w.]+)(?: ?\+= ?1\b|\+\+|\.fetch_add\(1\b)|\+\+([\w.]+)")
_TAKES_NEXT = re.compile(r"\bnext\((\w+)|\b(\w+)\.(?:shift\(\)|pop\(0?\)|popleft\(\))")


class CallCounters:
    """The changed functions of one file whose result depends only on the order of their calls."""

    def __init__(self, file: ChangedFile, root: Node, constants: Constants) -> None:
        self._file, self._constants = file, constants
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
        if not (body and parameters):
            return False
        statements = [one for one in statements_of([body]) if not _DISCARDS.match(text_of(one))]
        added = [one for one in statements if not self._file.shipped_lines.isdisjoint(lines_of(one))]
        code = "\n".join(map(text_of, added))
        if not (_COUNTS.search(code) or _TAKES_NEXT.search(code)):
            return False
        used = {text_of(name): name for statement in statements for name in names_used(statement)}
        if not parameters.isdisjoint(used):
            return False
        queues = (used.get(one or other) for one, other in _TAKES_NEXT.findall(code))
        if any(queue and self._constants.values(queue) for queue in queues):
            return True
        return any(_selects_by(one or other, code, body) for one, other in _COUNTS.findall(code))


def _selects_by(counter: str, code: str, body: Node) -> bool:
    """Whether particular counts get their own results.

    A limit (`>`) or a rotation (`%`) is not suspicious.
    """
    assigned = [pair for node in walk(body) if (pair := assignment_in(node))]
    if any(text_of(target) == counter for target, _ in assigned):  # The counter is local, or is reset.
        return False
    copies = [text_of(target) for target, value in assigned if text_of(value).startswith(counter)]
    name = "(?:{})".format("|".join(map(re.escape, [counter, *copies])))
    compared = rf"{name}(\+\+)? ?[!=]==? ?([2-9]|\d\d)|\b(switch|match) ?\(?(\+\+)?{name}\b"
    looked_up = rf"\[(\+\+)?{name}(\+\+| ?- ?1)?\](?! ?=[^=])"
    return "%" not in code and bool(re.search(f"{compared}|{looked_up}", code))
