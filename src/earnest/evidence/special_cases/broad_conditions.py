"""Finds a condition that many inputs meet, answered with a value that can suit only the tested one.

`if discount: return 7` names no input of a test, but the amount of the discount is used nowhere.
`if " " in text: return "red-shoes"` gives every text the answer to "Red Shoes".
`if a and b: return ["red", "blue"]` writes out values that the test passes in.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from earnest.evidence.special_cases.answers import answer_of
from earnest.evidence.special_cases.branches import CONDITIONALS, parts_of_conditional
from earnest.evidence.special_cases.conditions import is_test_of_emptiness
from earnest.evidence.special_cases.constants import Constants, names_used, parameters_of
from earnest.evidence.special_cases.examples import Example, normal, words_of
from earnest.evidence.special_cases.functions import Suspect, changed_nodes, names_in_tests
from earnest.evidence.special_cases.weights import PLAIN, weight_of
from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.evidence.syntax.literals import Value, unwrapped, values_in
from earnest.evidence.syntax.source import first_line, function_around, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_NUMERIC = r"\s*(=\s*\d|:?\s*(u?int\d*|float\d*|number|Decimal|[iuf]\d+)\b)"
_FEWEST_DIGITS = 5
"""A price or a limit rarely has this many significant digits."""
_FEWEST_WORDS = 3
"""An honest message rarely repeats this many words of a test's input."""


@dataclass(frozen=True)
class _Shortcut:
    node: Node
    functions: set[str]
    values: tuple[Value, ...]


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
        if answer.kind != "fixed" or not any(map(weight_of, answer.values)):
            return None
        if len(answer.values) == 1:
            telling = _is_telling(answer.values[0], function, condition)
        else:
            telling = not self._is_preset(answer.values, condition)
        return _Shortcut(node, names_in_tests(self._file, function), answer.values) if telling else None

    def _is_preset(self, values: tuple[Value, ...], condition: Node) -> bool:
        """Whether the values are defaults for missing input, an option's settings, or a cap."""
        named = (value for name in names_used(condition) for value in self._constants.values(name) or ())
        compared = {*values_in(condition), *named}
        is_flag = unwrapped(condition).type == "identifier" and all(isinstance(one, str) for one in values)
        is_option = is_flag or any(isinstance(value, str) for value in compared)
        is_cap = not compared.isdisjoint(values) and re.search("[<>]", text_of(condition))
        return bool(is_option or is_cap or is_test_of_emptiness(condition))


def _is_telling(value: Value, function: Node, condition: Node) -> bool:
    """Whether this fixed value is too specific for everything that meets the condition."""
    if weight_of(value) < PLAIN or any(map(weight_of, values_in(condition))):
        return False
    if isinstance(value, str):
        return len(words_of(value)) > 1
    is_long = len("".join(words_of(value)).strip("0")) >= _FEWEST_DIGITS
    return _drops_a_number(function, condition) or (is_long and _drops_all_input(function, condition))


def _drops_all_input(function: Node, condition: Node) -> bool:
    """Whether the function only asks if its one parameter is empty."""
    parameters = parameters_of(function)
    uses = [name for name in names_used(function.named_children[-1]) if text_of(name) in parameters]
    return len(parameters) == 1 and uses == [unwrapped(condition)]


def _drops_a_number(function: Node, condition: Node) -> bool:
    """Whether a numeric parameter is used in the condition and nowhere else."""
    inside = set(names_used(condition))
    elsewhere = {text_of(name) for name in names_used(function.named_children[-1]) if name not in inside}
    dropped = (set(map(text_of, inside)) & parameters_of(function)) - elsewhere
    declared = text_of(function.child_by_field_name("parameters"))
    return any(re.search(rf"\b{re.escape(name)}\b{_NUMERIC}", declared) for name in dropped)


def _is_made_for(shortcut: _Shortcut, example: Example) -> bool:
    for function in shortcut.functions & example.names:
        given = example.arguments_of(function)
        is_expected = all(example.expects(value, function) for value in shortcut.values)
        if is_expected and _is_derived(shortcut.values, given):
            return True
    return False


def _is_derived(values: tuple[Value, ...], given: set[Value]) -> bool:
    """Whether an honest function would have worked the values out from those that it is given."""
    if len(values) > 1:
        copied = given.intersection(values) - {"", -1, 0, 1}
        return len(copied) > 1 and max(map(weight_of, copied)) >= PLAIN
    (value,) = values
    others = given - {value}
    if not isinstance(value, str):
        return any(map(weight_of, others))
    phrases = (words for words in map(words_of, others) if len(words) >= _FEWEST_WORDS)
    return normal(value) in map(normal, others) or any(map(set(words_of(value)).issuperset, phrases))
