"""The coverage of one run of one check, from its start to its result."""

from collections.abc import Collection, Mapping
from pathlib import Path

from earnest.config.schema import Check
from earnest.evidence.coverage import instruments
from earnest.evidence.coverage.changed_lines import RunCoverage
from earnest.evidence.coverage.events import Event, Watched
from earnest.evidence.coverage.own_reports import OwnReports
from earnest.evidence.coverage.tally import CoverageTally
from earnest.evidence.rule.check_outcome import CaseResult


class Measurement:
    """Measures coverage for one check run. Create it before the run. Does nothing without watched lines."""

    def __init__(self, check: Check, tree: Path, folder: Path, watched: Watched) -> None:
        """`folder` is where the instruments write."""
        self._check, self._tree, self._folder, self._watched = check, tree, folder, watched
        self._own = OwnReports(tree, tree / check.dir, check.coverage) if watched and check.coverage else None
        self._events: list[Event] = []

    def switch_on(self) -> str:
        """The shell commands that go before the check's own."""
        if not self._watched or self._check.runner == "exit":
            return ""
        return instruments.switch_on(self._folder, self._tree, self._watched)

    def read(self) -> None:
        """Reads the instruments' reports. Call this before the folder is removed."""
        self._events = list(instruments.events_in(self._folder, self._tree, self._watched))

    def result(self, tests: Mapping[str, CaseResult], runners: Collection[str]) -> RunCoverage | None:
        files = {test: case.file for test, case in tests.items() if case.file and case.status != "skipped"}
        tally = CoverageTally(self._check.name, self._tree, self._watched, files)
        tally.add(self._events)
        if self._own:
            tally.add_own_report(self._own.read(self._watched))
        return tally.result(runners)
