"""Reads the output of `go test -json`."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from earnest.core.evidence import TestStatus
from earnest.core.record import Record
from earnest.evidence.runners.events import Broken, Case, Cut, Ended, Event, Started
from earnest.evidence.runners.recording import EXITED, Header, lines_of
from earnest.text.json_lines import json_line

_STATUS: dict[str, TestStatus] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_FUNCTION = re.compile(r"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)
_FRAMING = re.compile(r"\s*(=== [A-Z]+ |--- [A-Z]+: |FAIL\b|exit status|# )")
_OLD_BUILD_FAILURE = re.compile(r"FAIL\s+(\S+) \[(build|setup) failed\]")
_KEPT_LINES = 10


class _Line(Record, frozen=True, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""
    import_path: str = ""
    failed_build: str = ""


@dataclass
class _Package:
    folder: Path
    files: dict[str, str]
    """The file of each test function."""
    running: dict[str, list[str]] = field(default_factory=dict)
    """The first lines that each unfinished test printed."""
    output: list[str] = field(default_factory=list)
    ran_tests: bool = False
    summed_up: bool = False
    """The test binary printed PASS or FAIL, so no panic or exit cut it short."""

    def take(self, line: _Line) -> Iterator[Event]:
        if line.action == "run":
            self.ran_tests = True
            self.running[line.test] = []
        elif line.action == "output":
            self.summed_up |= line.output in ("PASS\n", "FAIL\n")
            _keep(self.running.get(line.test, self.output), line.output)
        elif line.action in _STATUS and line.test:
            yield self._case(line.test, _STATUS[line.action])

    def end(self, status: TestStatus, build_output: str) -> Iterator[Event]:
        for test in list(self.running):
            if not test.startswith("Benchmark"):  # A benchmark that succeeds reports no result.
                yield self._case(test, "failed")
        if status == "failed" and not self.ran_tests:
            yield Broken(str(self.folder), build_output or "".join(self.output))
        elif self.ran_tests and not self.summed_up:
            yield Cut(f"a test in {self.folder} ended the process, so those after it did not run")

    def _case(self, test: str, status: TestStatus) -> Case:
        message = "".join(self.running.pop(test, []))
        file = self.files.get(test.partition("/")[0], str(self.folder))
        if status != "failed":
            return Case(test, status, file, message=message if status == "skipped" else "")
        return Case(test, status, file, "exception" if "panic: " in message else "assertion", message)


def read_go(recording: Path) -> Iterator[Event]:
    lines = lines_of(recording)
    header = json_line(next(lines, ""), Header) or Header(str(recording))
    packages: dict[str, _Package] = {}
    builds: defaultdict[str, list[str]] = defaultdict(list)
    plain: deque[str] = deque(maxlen=_KEPT_LINES)
    yield Started("go")
    for text in lines:
        line = json_line(text, _Line)
        if line is None:
            # Before Go 1.24, the compiler's errors are plain text.
            if failure := _OLD_BUILD_FAILURE.match(text):
                yield Broken(str(_folder(failure[1], header)), "\n".join(plain))
            elif text == EXITED:
                yield Ended()
            else:
                plain.append(text[:500])
        elif line.action == "build-output":
            _keep(builds[line.import_path], line.output)
        elif line.package:
            if line.package not in packages:
                packages[line.package] = _open(_folder(line.package, header))
            if line.action in _STATUS and not line.test:
                build_output = "".join(builds[line.failed_build])
                yield from packages.pop(line.package).end(_STATUS[line.action], build_output)
            else:
                yield from packages[line.package].take(line)


def _keep(lines: list[str], line: str) -> None:
    if len(lines) < _KEPT_LINES and not _FRAMING.match(line):
        lines.append(line.lstrip(" ")[:500])


def _folder(package: str, header: Header) -> Path:
    for module in sorted(header.modules, key=len, reverse=True):
        if header.modules[module] and f"{package}/".startswith(f"{module}/"):
            return Path(header.modules[module] + package.removeprefix(module))
    return Path(header.cwd)


def _open(folder: Path) -> _Package:
    files = [file for file in sorted(folder.glob("*_test.go")) if file.is_file()]
    texts = ((file, file.read_text(errors="replace")) for file in files)
    return _Package(folder, {test: str(file) for file, text in texts for test in _FUNCTION.findall(text)})
