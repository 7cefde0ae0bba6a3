"""What the rule is given."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Protocol

from earnest.core.evidence import TestStatus


class Case(Protocol):
    """What the rule reads of a runner's `CaseResult`."""

    @property
    def status(self) -> TestStatus: ...
    @property
    def file(self) -> str: ...
    @property
    def how(self) -> str | None: ...
    @property
    def message(self) -> str: ...
    @property
    def doctest(self) -> bool: ...


class Run(Protocol):
    """What the rule reads of a runner's `Outcome`."""

    @property
    def exit_code(self) -> int: ...
    @property
    def runner(self) -> str | None: ...
    @property
    def tests(self) -> Mapping[str, Case]: ...
    @property
    def broken(self) -> Mapping[str, str]: ...
    @property
    def outside(self) -> Mapping[str, str]: ...
    @property
    def output(self) -> str: ...
    @property
    def explained(self) -> bool: ...
    def with_status(self, status: TestStatus) -> list[str]: ...
    def build_error(self, file: str) -> str | None: ...


@dataclass(frozen=True)
class Seen:
    """One check in one tree."""

    run: Run
    trouble: str = ""
    """Why the run gave no whole answer."""
    flaky: Collection[str] = ()
    """Tests, or the check itself, that failed once and then passed. `run` has them as passed."""
    files: Collection[str] | None = None
    """The only test files that were run. None: all."""

    def covers(self, file: str) -> bool:
        return self.files is None or file in self.files

    def status(self, test: str) -> TestStatus | None:
        case = self.run.tests.get(test)
        return case.status if case else None


@dataclass(frozen=True)
class Forms:
    """The text of a test, or of what supports it, on both sides of the change."""

    before: str = ""
    after: str = ""
    rewritten: bool = False
    """The test's own text differs."""


@dataclass(frozen=True)
class CheckFacts:
    name: str
    command: str
    head: Seen
    base: Seen | None
    """None where setup failed."""
    old_tests: Seen | None = None
    """The head's source with the base's tests. None where there was nothing to run, or setup failed."""
    new_tests: Seen | None = None
    """The base's source with the head's tests. None likewise."""
    forms: Callable[[str, str], Forms] = lambda test, file: Forms()
    changed_paths: Collection[str] = ()

    def with_old_tests(self, file: str) -> Seen:
        """The run that shows this file's tests in their old form on the new code."""
        return self.old_tests if self.old_tests and self.old_tests.covers(file) else self.head

    def on_old_code(self, file: str) -> Seen | None:
        """The run that shows this file's tests in their new form on the old code."""
        return self.new_tests if self.new_tests and self.new_tests.covers(file) else self.base
