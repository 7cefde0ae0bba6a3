"""Folds the events of a check's runners into results with ids that are the same in every tree."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from earnest.core.record import digest
from earnest.evidence.rule.check_outcome import CaseResult
from earnest.evidence.runners.events import Broken, Case, Cut, Ended, Event, Imported, Started
from earnest.system.redaction import redact
from earnest.text.terminal import without_escape_sequences

_NAME_LENGTH = 300
_MESSAGE_LENGTH = 600
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-f]{6,}")


class ResultCollector:
    """Builds a check's results from its runners' events."""

    def __init__(self, tree: Path) -> None:
        self._tree = tree
        self._names: Counter[str] = Counter()
        self.runners: set[str] = set()
        self.narrowed = False
        self.tests: dict[str, CaseResult] = {}
        self.broken: dict[str, str] = {}
        self.imported: dict[str, str] = {}
        self.problems: list[str] = []

    def add(self, report: Iterable[Event]) -> None:
        """Takes the events of one run of one runner."""
        running = None
        for event in report:
            match event:
                case Started():
                    running = event.runner
                    self.runners.add(event.runner)
                    self.narrowed |= event.narrowed
                case Case():
                    self._add_case(event)
                case Broken():
                    self.broken.setdefault(self._path(event.file) or ".", self._message(event.message))
                case Imported():
                    self.imported[event.module] = event.file
                case Cut():
                    self.problems.append(self._portable(event.why))
                case Ended():
                    running = None
        if running:
            self.problems.append(f"{running} stopped before it had reported every test")

    def _add_case(self, case: Case) -> None:
        file = self._path(case.file)
        name = redact(_ADDRESS.sub("0x", self._portable(case.name)))
        if len(name) > _NAME_LENGTH:  # pytest puts whole parameters in names.
            name = f"{name[:_NAME_LENGTH]}…{digest(name)}"
        test = f"{file}::{name}" if file else name
        # Most runners allow two tests of one name. Number them, so that a pass cannot hide a failure.
        self._names[test] += 1
        if self._names[test] > 1:
            test = f"{test} #{self._names[test]}"
        message = self._message(case.message)
        self.tests[test] = CaseResult(case.status, file, case.how, message, case.doctest, case.row)

    def _path(self, file: str) -> str:
        path = Path(os.path.normpath(file))
        return path.relative_to(self._tree).as_posix() if path.is_relative_to(self._tree) else ""

    def _portable(self, text: str) -> str:
        return text.replace(f"{self._tree}/", "").replace(str(self._tree), ".")

    def _message(self, text: str) -> str:
        return text and redact(self._portable(without_escape_sequences(text))).strip()[:_MESSAGE_LENGTH]
