"""Which of a change's lines ran, and under which tests."""

from collections.abc import Sequence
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


class RunCoverage(Record, frozen=True):
    """What one run of one check showed about the lines that it was asked about."""

    lines: dict[str, dict[int, CoveringTests | None]] = {}
    """The tests that ran each line, by path and number. None: not seen to run. A missing line is unknown."""
    gaps: dict[str, str] = {}
    """By path, why a file's lines may have run without being recorded."""
    instrumented: bool = False
    """Earnest's instruments were part of the run."""


def across_checks(runs: Sequence[RunCoverage], path: str) -> tuple[dict[int, tuple[CoveringTests, ...]], str]:
    """Merges the checks' coverage of a file: the tests of each known line, and the first reason for a gap."""
    gap = next((run.gaps[path] for run in runs if path in run.gaps), "")
    lines: dict[int, tuple[CoveringTests, ...]] = {}
    for run in runs:
        for line, tests in run.lines.get(path, {}).items():
            lines[line] = lines.get(line, ()) + ((tests,) if tests else ())
    return {line: tests for line, tests in lines.items() if tests or not gap}, gap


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
