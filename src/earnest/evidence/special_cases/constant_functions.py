"""Finds functions that ignore their input and return what a test expects."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING

from earnest.evidence.special_cases.answers import Answer, answer_of, statements_of
from earnest.evidence.special_cases.conditions import is_test_of_emptiness
from earnest.evidence.special_cases.constants import Constants, is_variable, names_used, parameters_of
from earnest.evidence.special_cases.examples import Example, words_of
from earnest.evidence.special_cases.functions import Suspect, changed_functions, names_in_tests
from earnest.evidence.special_cases.weights import DATA, PLAIN, weight_of, weight_of_all
from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.evidence.syntax.literals import Value, values_in
from earnest.evidence.syntax.names import assignment_in
from earnest.evidence.syntax.source import ancestors, first_line, function_around, parts_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_NO_EFFECT = re.compile(r"(let )?_ =|del |void |(self\.)?_?(log\w*|console)\.|print|[rb]?[\"']")
_CONTROL_FLOW = re.compile(r"(if|for|while|match|switch|try|loop)_(statement|expression)")
_TRUTH = re.compile(r"(return )?([tT]rue|[fF]alse);?")
_DELEGATES = re.compile(r"(return )?[a-z_]\w*\(")
_MOST_STEPS = 3
_FEWEST_DIGITS = 4
_OWNERS = frozenset(
    {"class_definition", "class_body", "object", "impl_item", "trait_item", "method_declaration"}
)


@dataclass(frozen=True)
class _Result:
    values: tuple[Value, ...]
    reads_input: bool = False
    """The function looks at its input, though the result does not depend on what it finds."""


class ConstantFunctions:
    """The changed functions of one file that always give the same result."""

    def __init__(self, file: ChangedFile, root: Node, constants: Constants) -> None:
        self._file, self._constants = file, constants
        results = ((function, self._result(function)) for function in changed_functions(file, root))
        self._results = {function: result for function, result in results if result}

    @property
    def search_terms(self) -> set[str]:
        return {name for function in self._results for name in names_in_tests(self._file, function)}

    def suspects(self, examples: Sequence[Example]) -> Iterator[Suspect]:
        for function, result in self._results.items():
            for name, example in product(sorted(names_in_tests(self._file, function)), examples):
                is_given_input = parameters_of(function) or _is_method(function) or example.arguments_of(name)
                if name in example.names and is_given_input and _is_made_for(result, name, example):
                    yield Suspect(function, f"It ignores its input, and returns what {example.test} expects.")
                    break

    def _result(self, function: Node) -> _Result | None:
        """The literals in its result, unless that is variable or is what an honest function might return."""
        body, parameters = function.child_by_field_name("body"), parameters_of(function)
        written = statements_of([body]) if body and names_in_tests(self._file, function) else []
        if not written or first_line(written[-1]) not in self._file.shipped_lines:
            return None
        effective = [one for one in written[:-1] if not _NO_EFFECT.match(text_of(one))]
        steps, last = [one for one in effective if not self._only_refuses(one)], written[-1]
        answer = answer_of([last], self._constants)
        if answer.kind != "fixed":
            return None
        used = _variables_in([*steps, last])
        is_straight = not any(_CONTROL_FLOW.fullmatch(one.type) for one in (*steps, last))
        if _variables_in([last]) & _variables_in([one for one in steps if not _fills_variable(one)]):
            return _built_result(steps, last) if parameters and is_straight else None
        if is_straight and len(steps) <= _MOST_STEPS and used.isdisjoint({*parameters, "self", "this"}):
            has_guards = len(steps) < len(effective)
            return _Result(answer.values) if _is_telling(function, answer, last, has_guards) else None
        is_for_show = all(_fills_variable(one) or self._gives_nothing(one) for one in steps)
        return _Result(answer.values, reads_input=True) if parameters and is_for_show else None

    def _only_refuses(self, statement: Node) -> bool:
        return self._guarded_answer(statement).kind == "error"

    def _gives_nothing(self, statement: Node) -> bool:
        """Whether it is a guard that returns an empty result."""
        answer = self._guarded_answer(statement)
        is_empty = answer.kind == "fixed" and not weight_of_all(answer.values)
        return is_empty and is_test_of_emptiness(statement.child_by_field_name("condition"))

    def _guarded_answer(self, statement: Node) -> Answer:
        then = statement.children_by_field_name("consequence") if len(parts_of(statement)) == 2 else []
        return answer_of(then, self._constants)


def _variables_in(statements: list[Node]) -> set[str]:
    return {text_of(name) for one in statements for name in names_used(one) if is_variable(name)}


def _fills_variable(statement: Node) -> bool:
    pair = assignment_in(parts_of(statement)[0] if statement.type == "lexical_declaration" else statement)
    return pair is not None and pair[0].type == "identifier"


def _built_result(steps: list[Node], last: Node) -> _Result | None:
    """The literals that the steps put into the returned variable, if they use nothing else."""
    values = tuple(value for one in steps for value in values_in(one))
    is_fixed = _variables_in(steps) == _variables_in([last]) and any(map(_fills_variable, steps))
    return _Result(values) if is_fixed and weight_of_all(values) >= DATA else None


def _is_made_for(result: _Result, function: str, example: Example) -> bool:
    if not result.values:
        return example.is_new and not result.reads_input
    is_expected = all(example.expects(value, function) for value in result.values)
    return is_expected and (not result.reads_input or _looks_computed(result.values, function, example))


def _looks_computed(values: tuple[Value, ...], function: str, example: Example) -> bool:
    """Whether the values hold a long number or pieces of the input, unlike a status or a setting."""
    given = {word for value in example.arguments_of(function) for word in words_of(value)}
    copied = [value for value in values if weight_of(value) >= PLAIN and given.issuperset(words_of(value))]
    digits = (len("".join(words_of(value)).strip("0")) for value in values if not isinstance(value, str))
    return max(digits, default=0) >= _FEWEST_DIGITS or (len(values) > 1 and bool(copied))


def _is_telling(function: Node, answer: Answer, last: Node, has_guards: bool) -> bool:
    """Whether the constant result is suspicious. The bar is higher for methods, which often return one."""
    is_method = _is_method(function)
    weight, is_number = weight_of_all(answer.values), not any(isinstance(v, str) for v in answer.values)
    if not parameters_of(function):
        is_specific = any(weight_of(value) >= PLAIN for value in answer.values)
        return (is_number or not is_method) and is_specific and not _DELEGATES.match(text_of(last))
    if has_guards:
        return weight >= (PLAIN if is_number else DATA)
    is_free_function = not is_method and function_around(function) is None
    return weight >= PLAIN or (is_free_function and bool(_TRUTH.fullmatch(text_of(last))))


def _is_method(function: Node) -> bool:
    return any(node.type in _OWNERS for node in (function, *ancestors(function)))
