"""Which of a change's lines ran, and under which tests."""

from dataclasses import dataclass

from earnest.core.evidence import Strength
from earnest.core.record import Record


class CoveringTests(Record, frozen=True):
    """The tests of one check that ran a line."""

    check: str
    files: tuple[str, ...] | None = None
    """Their files. None: it could be any of the check's tests."""
    tests: tuple[str, ...] | None = None
    """Their ids. None: it could be any test in `files`."""


@dataclass(frozen=True)
class ChangeCoverage:
    """The changed executable lines of shipped source that could be measured."""

    lines: dict[str, dict[int, tuple[CoveringTests, ...]]]
    """By path and line number. A line that did not run has an empty tuple."""
    complete: bool = True
    """False if some changed file could not be measured."""

    @property
    def strength(self) -> Strength:
        covering = [tests for lines in self.lines.values() for tests in lines.values()]
        return Strength(len(covering), sum(map(bool, covering)), complete=self.complete)
