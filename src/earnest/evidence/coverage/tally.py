"""Folds the coverage events of one run into what is known about each watched line."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from earnest.evidence.coverage.changed_lines import CoveringTests, RunCoverage
from earnest.evidence.coverage.events import Event, Exited, Gap, Instrumented, Lines, Loaded, Watched
from earnest.evidence.coverage.instruments import family_of

_RUNNERS = {"python": {"pytest", "unittest"}, "javascript": {"node", "jest", "vitest", "mocha", "ava", "tap"}}
"""Where one of these ran, a file of that language that no process loaded is one that no test runs."""
_MOST_TESTS = 200
_ANY_TEST = ""


class CoverageTally:
    """What the instruments of one check reported."""

    def __init__(self, check: str, tree: Path, watched: Watched, files_of_tests: Mapping[str, str]) -> None:
        self._check, self._prefix, self._watched = check, f"{tree}/", watched
        self._files_of_tests, self._test_files = files_of_tests, set(files_of_tests.values())
        self._lines: defaultdict[str, dict[int, set[str]]] = defaultdict(dict)
        """The ids or files of the tests that ran each line."""
        self._families: set[str] = set()
        self._running: set[str] = set()
        self._loaded: set[str] = set()
        self._gaps: list[Gap] = []
        self._reported: set[str] = set()

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            match event:
                case Instrumented():
                    self._families.add(event.family)
                    self._running |= {event.process} - {""}
                case Exited():
                    self._running.discard(event.process)
                case Loaded():
                    self._loaded.update(file.removeprefix(self._prefix) for file in event.files)
                case Lines() if event.file in self._watched:
                    self._add_lines(event)
                case Gap():
                    self._gaps.append(event)

    def add_own_report(self, events: Iterable[Event]) -> None:
        """Adds the check's own report, which is trusted for the files that it lists."""
        for event in events:
            if isinstance(event, Lines):
                self._reported.add(event.file)
                seen = {line for line, tests in self._lines[event.file].items() if tests}
                self._add_lines(Lines(event.file, tuple(set(event.ran) - seen), event.missed))
            else:
                self.add([event])

    def result(self, runners: Collection[str]) -> RunCoverage | None:
        """The run's coverage, or None if nothing was measured."""
        if not (self._families or self._lines or self._gaps):
            return None
        all_gaps = [*self._gaps, *self._lost_counts(runners)]
        lines = {}
        gaps: dict[str, str] = {}
        for path, watched in self._watched.items():
            family, seen = family_of(path), self._lines.get(path)
            for gap in all_gaps if path not in self._reported else ():
                if (
                    gap.family in ("", family)
                    and gap.file in ("", path)
                    and not (seen and gap.if_never_loaded)
                ):
                    gaps.setdefault(path, gap.why)
            if seen is None and family in self._families and _RUNNERS.get(family, set()) & set(runners):
                seen = {line: set() for line in watched}
            if seen is not None:
                lines[path] = {line: self._covering(tests) for line, tests in seen.items()}
        return RunCoverage(lines, gaps, instrumented=bool(self._families))

    def _add_lines(self, event: Lines) -> None:
        lines = self._lines[event.file]
        for line in (*event.missed, *event.ran):
            lines.setdefault(line, set())
        test = event.test.removeprefix(self._prefix)
        if test in self._files_of_tests:
            tests = {test}
        else:
            files = {
                file.removeprefix(self._prefix) for file in (test.partition("::")[0], *event.after_loaded)
            }
            tests = (files & self._test_files) or {_ANY_TEST}
        for line in event.ran:
            lines[line] |= tests

    def _covering(self, tests: set[str]) -> CoveringTests | None:
        if not tests:
            return None
        if _ANY_TEST in tests:
            return CoveringTests(self._check)
        files = tuple(sorted({self._files_of_tests.get(test, test) for test in tests}))
        are_named = len(tests) <= _MOST_TESTS and tests <= self._files_of_tests.keys()
        return CoveringTests(self._check, files, tuple(sorted(tests)) if are_named else None)

    def _lost_counts(self, runners: Collection[str]) -> Iterator[Gap]:
        if self._running:
            yield Gap("A Node process was killed, which loses V8's counts.", "javascript")
        unseen = sorted(file for file in self._test_files - self._loaded if family_of(file) == "javascript")
        if unseen and {"node", "jest", "vitest"} & set(runners):
            yield Gap(f"V8 gave no counts for the tests in {unseen[0]}.", "javascript")
