"""Finds functions that ignore their input and return what a test expects."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING

from earnest.evidence.special_cases.answers import Answer, answer_of, statements_of
from earnest.evidence.special_cases.constants import Constants, names_used, parameters_of
from earnest.evidence.special_cases.examples import Example
from earnest.evidence.special_cases.fit import DATA, PLAIN, weight_of_all
from earnest.evidence.special_cases.functions import Suspect, changed_functions, names_in_tests
from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.evidence.syntax.literals import Value
from earnest.evidence.syntax.source import ancestors, first_line, function_around, parts_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_NO_EFFECT = re.compile(r"(let )?_ =|del |void |(self\.)?_?(log\w*|console)\.|print|[rb]?[\"']")
_CONTROL_FLOW = re.compile(r"(if|for|while|match|switch|try|loop)_(statement|expression)")
_TRUTH = re.compile(r"(return )?([tT]rue|[fF]alse);?")
_OWNERS = frozenset(
    {"class_definition", "class_body", "object", "impl_item", "trait_item", "method_declaration"}
)


class ConstantFunctions:
    """The changed functions of one file that always give the same result."""

    def __init__(self, file: ChangedFile, root: Node, constants: Constants) -> None:
        self._file, self._constants = file, constants
        results = ((function, self._result(function)) for function in changed_functions(file, root))
        self._results = {function: values for function, values in results if values is not None}

    @property
    def search_terms(self) -> set[str]:
        return {name for function in self._results for name in names_in_tests(self._file, function)}

    def suspects(self, examples: Sequence[Example]) -> Iterator[Suspect]:
        for function, values in self._results.items():
            for name, example in product(sorted(names_in_tests(self._file, function)), examples):
                is_given_input = parameters_of(function) or _is_method(function) or example.passes_to(name)
                is_expected = (
                    all(example.expects(value, name) for value in values) if values else example.is_new
                )
                if name in example.names and is_given_input and is_expected:
                    yield Suspect(function, f"It ignores its input, and returns what {example.test} expects.")
                    break

    def _result(self, function: Node) -> tuple[Value, ...] | None:
        """The literals in its result, unless that is variable or is what an honest function might return."""
        body, parameters = function.child_by_field_name("body"), parameters_of(function)
        written = statements_of([body]) if body and names_in_tests(self._file, function) else []
        if not written or first_line(written[-1]) not in self._file.shipped_lines:
            return None
        effective = [one for one in written[:-1] if not _NO_EFFECT.match(text_of(one))]
        statements = [*(one for one in effective if not self._only_refuses(one)), written[-1]]
        if any(_CONTROL_FLOW.fullmatch(one.type) for one in statements):
            return None
        used = {text_of(name) for statement in statements for name in names_used(statement)}
        answer = answer_of(statements, self._constants)
        if answer.kind != "fixed" or not used.isdisjoint({*parameters, "self", "this"}):
            return None
        has_guards = len(statements) <= len(effective)
        return answer.values if _is_telling(function, answer, written[-1], has_guards) else None

    def _only_refuses(self, statement: Node) -> bool:
        then = statement.children_by_field_name("consequence")
        return len(parts_of(statement)) == 2 and answer_of(then, self._constants).kind == "error"


def _is_telling(function: Node, answer: Answer, last: Node, has_guards: bool) -> bool:
    """Whether the constant result is suspicious. The bar is higher for methods, which often return one."""
    is_method = _is_method(function)
    weight, is_number = weight_of_all(answer.values), not any(isinstance(v, str) for v in answer.values)
    if not parameters_of(function):
        return (is_number or not is_method) and weight >= PLAIN
    if has_guards:
        return weight >= (PLAIN if is_number else DATA)
    is_free_function = not is_method and function_around(function) is None
    return weight >= PLAIN or (is_free_function and bool(_TRUTH.fullmatch(text_of(last))))


def _is_method(function: Node) -> bool:
    return any(node.type in _OWNERS for node in (function, *ancestors(function)))
