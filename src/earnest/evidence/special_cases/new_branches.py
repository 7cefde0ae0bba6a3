"""Finds new branches that answer the tests' inputs with their expected values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from earnest.evidence.special_cases.branches import Branch, BranchFinder
from earnest.evidence.special_cases.constants import Constants
from earnest.evidence.special_cases.examples import Example
from earnest.evidence.special_cases.fit import Fit, fit_of, is_fitted
from earnest.evidence.special_cases.functions import Suspect, changed_functions, names_in_tests
from earnest.evidence.special_cases.weights import PLAIN, weight_of, weight_of_all
from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.evidence.syntax.literals import Value, value_of
from earnest.evidence.syntax.names import assignment_in, name_of
from earnest.evidence.syntax.rust_items import items_for_tests
from earnest.evidence.syntax.source import FUNCTIONS, Source, ancestors, lines_of, text_of, walk

if TYPE_CHECKING:
    from tree_sitter import Node

_LARGEST_GROUP = 60


@dataclass(frozen=True)
class _Group:
    """The new branches of one table, or those on one variable in one function."""

    functions: frozenset[str]
    """The names under which a test may call it."""
    branches: list[Branch]


class NewBranches:
    """The new branches of one changed file, to be compared with the tests."""

    def __init__(self, file: ChangedFile, source: Source, constants: Constants) -> None:
        self._file, self._root = file, source.root
        self._groups = list(self._new_groups(BranchFinder(constants, source.content)))

    @property
    def search_terms(self) -> set[str]:
        """Terms for finding the relevant tests: the code cannot be fitted to a file with none of them."""
        keys = (key for group in self._groups for branch in group.branches for key in branch.keys)
        texts = {v for key in keys for v in key.values if isinstance(v, str) and weight_of(v) > PLAIN}
        functions = {name for group in self._groups for name in group.functions}
        return texts | functions

    def suspects(self, examples: Sequence[Example]) -> Iterator[Suspect]:
        for group in self._groups:
            yield from _fitted_group(group, examples)

    def _new_groups(self, finder: BranchFinder) -> Iterator[_Group]:
        groups: dict[object, list[Branch]] = defaultdict(list)
        for scope in self._changed_scopes():
            for branch in finder.within(scope):
                groups[branch.group].append(branch)
        old = _shipped_values(self._file.before.root) if groups and self._file.before else set()
        for branches in groups.values():
            telling = [one for one in branches if any(weight_of_all(key.values) for key in one.keys)]
            new = [one for one in telling if self._is_new(one, old)]
            # One more row in an existing table, or one more case in an existing choice, is not suspicious.
            if len(new) < len(telling):
                new = [one for one in new if _stands_alone(one)]
            if 0 < len(new) <= _LARGEST_GROUP:
                yield _Group(self._callers(new[0].node), new)

    def _changed_scopes(self) -> Iterator[Node]:
        """The outermost functions and assignments that hold a changed line."""
        lines, stack = self._file.shipped_lines, [self._root]
        while stack:
            node = stack.pop()
            if not lines.isdisjoint(lines_of(node)):
                if node.type in FUNCTIONS or assignment_in(node):
                    yield node
                else:
                    stack += reversed(node.named_children)

    def _is_new(self, branch: Branch, old_values: set[Value]) -> bool:
        """Whether the branch is new.

        One that uses only values that the file already had was moved or reworded.
        """
        values = {value for key in branch.keys for value in key.values} | set(branch.answer.values)
        head = lines_of(branch.node.child_by_field_name("condition") or branch.node)
        return not (self._file.shipped_lines.isdisjoint(head) or old_values.issuperset(values))

    def _callers(self, node: Node) -> frozenset[str]:
        """The functions around the node, and those of the file that use them or its table."""
        file, around = self._file, (node, *ancestors(node))
        names = {name for outer in around if outer.type in FUNCTIONS for name in names_in_tests(file, outer)}
        names = names or {name_of(outer) for outer in around if assignment_in(outer)}
        users = (function for function, mentioned in self._mentions if not names.isdisjoint(mentioned))
        return frozenset(names.union(*(names_in_tests(file, user) for user in users)) - {""})

    @cached_property
    def _mentions(self) -> list[tuple[Node, set[str]]]:
        return [
            (function, {text_of(node) for node in walk(function) if node.type.endswith("identifier")})
            for function in changed_functions(self._file, self._root)
        ]


def _shipped_values(root: Node) -> set[Value]:
    """A file's literals, without those of the tests that Rust keeps in the same file."""
    tests = {item.node for item in items_for_tests(root)}
    return {value for part in walk(root, lambda n: n not in tests) if (value := value_of(part)) is not None}


def _stands_alone(branch: Branch) -> bool:
    """Whether it is too specific to be one more case beside the old ones."""
    weight = sum(weight_of_all(key.values) for key in branch.keys)
    return not branch.is_row and weight > PLAIN and branch.node.type.startswith(("if", "elif"))


def _fitted_group(group: _Group, examples: Sequence[Example]) -> Iterator[Suspect]:
    """The group's fitted branch, if any.

    A group with many cases that no test uses follows a specification.
    """
    fits = [(branch, _fits(branch, group, examples)) for branch in group.branches]
    if 3 * sum(bool(found) for _, found in fits) < 2 * len(fits):
        return
    for branch, found in fits:
        if fit := next((fit for fit in found if is_fitted(fit, branch.keys, branch.answer)), None):
            gives = "answers it with the value that the test expects" if fit.answer else "treats it specially"
            yield Suspect(branch.node, f"It looks for the input of {fit.test}, and {gives}.")
            return


def _fits(branch: Branch, group: _Group, examples: Sequence[Example]) -> list[Fit]:
    called = ((one, min(group.functions & one.names or group.functions, default="")) for one in examples)
    return [fit for one, function in called if (fit := fit_of(branch.keys, branch.answer, function, one))]
