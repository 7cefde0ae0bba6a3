"""Reads JUnit XML as a stream, so that a large report needs little memory and a truncated one is usable."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, iterparse

from earnest.evidence.runners.events import Case, Cut, Ended, Event, Started


class JunitReports:
    """A check's JUnit reports. Create it before the check runs, so that stale ones are ignored."""

    def __init__(self, folder: Path, pattern: str) -> None:
        self._folder = folder
        self._pattern = pattern
        self._before = self._times()

    def read(self) -> Iterator[Event]:
        yield Started("junit")
        written = [file for file, time in self._times().items() if self._before.get(file) != time]
        if not written:
            yield Cut(f"the check wrote no report that matches {self._pattern}")
        for file in written:
            try:
                yield from self._cases(file)
            except ParseError as error:
                yield Cut(f"{file} is truncated or is not XML ({error})")
        yield Ended()

    def _times(self) -> dict[Path, int]:
        files = sorted(self._folder.glob(self._pattern))
        return {file: file.stat().st_mtime_ns for file in files if file.is_file()}

    def _cases(self, report: Path) -> Iterator[Case]:
        suites: list[str] = []
        for moment, element in iterparse(report, ("start", "end")):
            if moment == "start":
                suites += [element.get("name", "")] if element.tag == "testsuite" else []
                continue
            if element.tag == "testcase":
                yield self._case(element, suites[-1] if suites else "")
            elif element.tag == "testsuite":
                suites.pop()
            if element.tag in ("testcase", "testsuite", "system-out", "system-err"):
                element.clear()

    def _case(self, test: Element, suite: str) -> Case:
        name = "::".join(filter(None, [test.get("classname") or suite, test.get("name")]))
        path = self._folder / test.get("file", "")
        file = str(path) if path.is_file() else ""
        for child in test:
            message = child.get("message") or child.text or ""
            if child.tag in ("failure", "error"):
                return Case(
                    name, "failed", file, "assertion" if child.tag == "failure" else "exception", message
                )
        if test.find("skipped") is not None or test.get("status") in ("notrun", "disabled", "skipped"):
            return Case(name, "skipped", file)
        return Case(name, "passed", file)
