"""The inputs of the verdict rule."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from earnest.evidence.rule.check_outcome import CheckOutcome


@dataclass(frozen=True)
class TestDiff:
    """The text of a test, or of what supports it, on both sides of the change."""

    before: str = ""
    after: str = ""
    rewritten: bool = False
    """The test's own text differs."""


@dataclass(frozen=True)
class CheckFacts:
    """One check's outcomes in each tree."""

    name: str
    command: str
    head: CheckOutcome
    base: CheckOutcome | None
    """None where setup failed."""
    old_tests: CheckOutcome | None = None
    """The head's source with the base's tests. None where there was nothing to run, or setup failed."""
    new_tests: CheckOutcome | None = None
    """The base's source with the head's tests. None likewise."""
    test_diff: Callable[[str, str], TestDiff] = lambda test, file: TestDiff()
    new_place: Callable[[str, Collection[str]], str | None] = lambda test, passing: None
    """Which of the passing tests is an old one under another name or in another file, if any is."""
    changed_source: Collection[str] = ()
    """The changed files that are not wholly on the test side."""
    only_adds_tests: bool = False
    """No file's test side was edited or removed."""
    is_linter: bool = False
    """It can fail a change, but has no tests and so confirms none."""
    setup_is_outdated: bool = False
    """The change edits a file that the plan came from, so it may name packages that setup lacks."""

    def with_old_tests(self, file: str) -> CheckOutcome:
        """The run that shows this file's tests in their old form on the new code."""
        return self.old_tests if self.old_tests and self.old_tests.covers(file) else self.head

    def on_old_code(self, file: str) -> CheckOutcome | None:
        """The run that shows this file's tests in their new form on the old code."""
        return self.new_tests if self.new_tests and self.new_tests.covers(file) else self.base
