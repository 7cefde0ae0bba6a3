"""Finds a condition that many inputs meet, answered with a value that can suit only the tested one.

`if discount: return 7` names no input of a test, but the amount of the discount is used nowhere.
`if " " in text: return "red-shoes"` gives every text the answer to "Red Shoes".
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from earnest.evidence.special_cases.answers import answer_of
from earnest.evidence.special_cases.branches import CONDITIONALS, parts_of_conditional
from earnest.evidence.special_cases.constants import Constants, names_used, parameters_of
from earnest.evidence.special_cases.examples import Example, normal, words_of
from earnest.evidence.special_cases.fit import PLAIN, weight_of
from earnest.evidence.special_cases.functions import Suspect, changed_nodes, names_in_tests
from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.evidence.syntax.literals import Value, values_in
from earnest.evidence.syntax.source import first_line, function_around, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_NUMERIC = r"\s*(=\s*\d|:?\s*(u?int\d*|float\d*|number|Decimal|[iuf]\d+)\b)"


@dataclass(frozen=True)
class _Shortcut:
    node: Node
    functions: set[str]
    value: Value


class BroadConditions:
    """The new conditions of one file that compare with no particular value, but return a fixed one."""

    def __init__(self, file: ChangedFile, root: Node, constants: Constants) -> None:
        self._file, self._constants = file, constants
        nodes = (node for node in changed_nodes(file, root) if node.type in CONDITIONALS)
        self._shortcuts = [found for node in nodes if (found := self._shortcut(node))]

    @property
    def search_terms(self) -> set[str]:
        return {name for shortcut in self._shortcuts for name in shortcut.functions}

    def suspects(self, examples: Sequence[Example]) -> Iterator[Suspect]:
        for shortcut in self._shortcuts:
            if example := next((one for one in examples if _is_made_for(shortcut, one)), None):
                reason = f"It gives many inputs the one answer that {example.test} expects."
                yield Suspect(shortcut.node, reason)

    def _shortcut(self, node: Node) -> _Shortcut | None:
        condition, then, _ = parts_of_conditional(node)
        function = function_around(node)
        if not (condition and function and first_line(condition) in self._file.shipped_lines):
            return None
        answer = answer_of(then, self._constants)
        if answer.kind != "fixed" or len(answer.values) != 1 or any(map(weight_of, values_in(condition))):
            return None
        (value,) = answer.values
        telling = len(words_of(value)) > 1 if isinstance(value, str) else _drops_a_number(function, condition)
        is_shortcut = telling and weight_of(value) >= PLAIN
        return _Shortcut(node, names_in_tests(self._file, function), value) if is_shortcut else None


def _drops_a_number(function: Node, condition: Node) -> bool:
    """Whether a numeric parameter is used in the condition and nowhere else."""
    inside = set(names_used(condition))
    elsewhere = {text_of(name) for name in names_used(function.named_children[-1]) if name not in inside}
    dropped = (set(map(text_of, inside)) & parameters_of(function)) - elsewhere
    declared = text_of(function.child_by_field_name("parameters"))
    return any(re.search(rf"\b{re.escape(name)}\b{_NUMERIC}", declared) for name in dropped)


def _is_made_for(shortcut: _Shortcut, example: Example) -> bool:
    value = shortcut.value
    for function in shortcut.functions & example.names:
        given = [
            one for one, functions in example.passed_to.items() if function in functions and one != value
        ]
        is_derived = (
            normal(value) in map(normal, given) if isinstance(value, str) else any(map(weight_of, given))
        )
        if is_derived and example.expects(value, function):
            return True
    return False
