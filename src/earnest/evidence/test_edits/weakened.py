"""Finds old tests that lost or loosened an assertion."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from earnest.evidence.syntax.definitions import Definition
from earnest.evidence.syntax.literals import CALLS, Value, callee_of, last_name, literals_in
from earnest.evidence.syntax.names import name_of
from earnest.evidence.syntax.source import FUNCTIONS, Source, first_line, walk
from earnest.evidence.test_edits.assertions import Assertion, assertions_in
from earnest.evidence.test_edits.edited_tests import EditedTest, EditedTests
from earnest.text.phrases import shortened

_LONGEST_QUOTE = 120


@dataclass(frozen=True)
class Weakened:
    """A test that demands less than it did."""

    test: EditedTest
    reason: str


def weakened_tests(edited: EditedTests) -> Iterator[Weakened]:
    if not any(test.old for test in edited.all):
        return
    forms = [(test, _assertions(test.old), _assertions(test.new)) for test in edited.all]
    # An assertion that another test gained was moved, not lost.
    gained_anywhere = {one.tokens for _, old, new in forms for one in _without(new, old)}
    for test, old, new in forms:
        lost = [one for one in _without(old, new) if one.demand and one.tokens not in gained_anywhere]
        lost = [one for one in lost if all(one.tokens != kept.tokens for kept in new)]
        if lost and not _calls_new_helper(test) and (reason := _loss(test, lost, _without(new, old))):
            yield Weakened(test, reason)


def _loss(test: EditedTest, lost: list[Assertion], gained: list[Assertion]) -> str:
    """Describes a lost assertion, or "" if each has an equally strict replacement or moved into a table."""
    unused, added_values = sorted(gained, key=lambda one: one.demand), _added_values(test)
    for old in sorted(lost, key=lambda one: -one.demand):
        if wider := next((one for one in gained if one.loosens(old)), None):
            return f"`{_quoted(old)}` became `{_quoted(wider)}`."
        if equal := next((one for one in unused if one.demand >= old.demand), None):
            unused.remove(equal)
        elif not (added_values.issuperset(old.values) and any(one.demand >= old.demand for one in gained)):
            return (
                f"`{_quoted(old)}` became `{_quoted(unused[-1])}`."
                if unused
                else f"It lost `{_quoted(old)}`."
            )
    return ""


def _assertions(test: Definition | None) -> list[Assertion]:
    return list(assertions_in(test.body)) if test and test.body else []


def _without(these: list[Assertion], those: list[Assertion]) -> list[Assertion]:
    spare = Counter(one.tokens for one in those)
    kept = []
    for one in these:
        spare[one.tokens] -= 1
        if spare[one.tokens] < 0:
            kept.append(one)
    return kept


def _added_values(test: EditedTest) -> set[Value]:
    return {
        value for node, value in literals_in(test.source.root) if first_line(node) in test.file.added_lines
    }


def _calls_new_helper(test: EditedTest) -> bool:
    """Whether its assertions may have moved into a function of its file."""
    newly_called = _called(test.new) - _called(test.old)
    return any(_asserts(test.source, name) for name in newly_called if name)


def _called(test: Definition | None) -> set[str]:
    return {last_name(callee_of(node)) for node in walk(test.node) if node.type in CALLS} if test else set()


def _asserts(source: Source, name: str) -> bool:
    helpers = (node for node in walk(source.root) if node.type in FUNCTIONS and name_of(node) == name)
    return any(one.demand for helper in helpers for one in assertions_in(helper))


def _quoted(assertion: Assertion) -> str:
    text = assertion.text
    return shortened(text, _LONGEST_QUOTE)
