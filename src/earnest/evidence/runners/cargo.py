"""Reads the output of `cargo test --message-format=json`.

The build's output is JSON. The tests' output is text, since stable Rust has no other format, so each binary's
count of tests is compared with the results that were read.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from earnest.core.evidence import TestStatus
from earnest.core.record import Record
from earnest.evidence.rule.check_outcome import HowFailed
from earnest.evidence.runners.events import Broken, Case, Cut, Ended, Event, Started
from earnest.evidence.runners.recording import EXITED, Header, lines_of
from earnest.text.json_lines import json_line

_STATUS: dict[str, TestStatus] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_BINARY = re.compile(r"\s+(?:Running .*\((?P<executable>.+)\)|Doc-tests (?P<crate>\S+))")
_COUNT = re.compile(r"running (\d+) tests?")
_TEST = re.compile(r"test (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\. (.*)")
_RESULT = re.compile(r"(ok|FAILED)$|(ignored)(?:, .*)?$")
_DETAILS = re.compile(r"---- (.+) stdout ----")
_DOCTEST = re.compile(r"(?P<file>.+?) - (?P<item>.*?) ?\(line (?P<line>\d+)\)")
_NOISE = re.compile(r"thread '.*panicked at .*:$|note: |stack backtrace:| +\d+: | +at |$")
_KEPT_LINES = 10


class _Target(Record, frozen=True):
    name: str
    src_path: str
    doctest: bool = False


class _Diagnostic(Record, frozen=True):
    level: str
    rendered: str | None = None


class _Build(Record, frozen=True):
    reason: str
    target: _Target | None = None
    executable: str | None = None
    message: _Diagnostic | None = None
    success: bool = True


@dataclass
class _Binary:
    """The output of one test binary, or of one crate's doctests."""

    root: Path
    """The file that its modules start from."""
    expected: int = 0
    is_listing: bool = False
    started: str | None = None
    statuses: dict[str, TestStatus] = field(default_factory=dict)
    details: dict[str, list[str]] = field(default_factory=dict)
    explaining: list[str] | None = None

    def take(self, line: str) -> None:
        if line in ("failures:", "successes:") or line.startswith("test result: "):
            self.is_listing, self.explaining = False, None
        elif heading := _DETAILS.fullmatch(line):
            self.explaining = self.details.setdefault(heading[1], [])
        elif self.explaining is not None:  # What a failed test printed is never read as a result.
            if "panicked at" in line:
                self.explaining.clear()
            if len(self.explaining) < _KEPT_LINES and not _NOISE.match(line):
                self.explaining.append(line[:500])
        elif not self.is_listing and (count := _COUNT.fullmatch(line)):
            self.expected += int(count[1])
            self.is_listing = True
        elif self.is_listing:
            self._take_result(line)

    def _take_result(self, line: str) -> None:
        # What a test's child process prints can come between its name and its result.
        if test := _TEST.search(line):
            self.started, line = test[1], test[2]
        if self.started and (result := _RESULT.search(line)):
            self.statuses[self.started] = _STATUS[result[1] or result[2]]
            self.started = None

    def end(self) -> Iterator[Event]:
        for name in sorted(self.statuses, key=_line_number):
            yield self._case(name)
        if len(self.statuses) != self.expected:
            yield Cut(f"{self.root} reported {len(self.statuses)} of its {self.expected} tests")

    def _case(self, name: str) -> Case:
        status, message = self.statuses[name], "\n".join(self.details.get(name, []))
        how = _how(message) if status == "failed" else None
        if doctest := _DOCTEST.fullmatch(name):
            # Depending on Cargo's version, the path is from the workspace's root or the package's.
            paths = (folder / doctest["file"] for folder in self.root.parents)
            file = next((path for path in paths if path.is_file()), self.root)
            return Case(f"{doctest['item']} (doctest)".strip(), status, str(file), how, message, doctest=True)
        file, name = _locate(self.root, name)
        return Case(name, status, str(file), how, message)


def read_cargo(recording: Path) -> Iterator[Event]:
    lines = lines_of(recording)
    cwd = (json_line(next(lines, ""), Header) or Header(str(recording))).cwd
    roots: dict[str, str] = {}
    first_error = ""
    binary = None
    yield Started("cargo")
    for line in lines:
        if binary is None and (build := json_line(line, _Build)):
            roots.update(_roots(build))
            if build.message and build.message.level == "error":
                first_error = first_error or build.message.rendered or ""
            if not build.success:  # Cargo runs no test unless all of them compile.
                yield Broken(cwd, first_error or "the build failed")
        elif (start := _BINARY.fullmatch(line)) and not (binary and binary.explaining is not None):
            yield from binary.end() if binary else ()
            name = start["crate"] or Path(start["executable"]).name
            binary = _Binary(Path(roots.get(name.replace("-", "_"), cwd)))
        elif line == EXITED:
            yield Ended()
        elif binary:
            binary.take(line)
    yield from binary.end() if binary else ()


def _roots(build: _Build) -> dict[str, str]:
    """Maps the name that Cargo prints before a binary's tests to that binary's root source file."""
    if build.target is None:
        return {}
    names = [Path(build.executable).name] if build.executable else []
    names += [build.target.name] if build.target.doctest else []
    return {name.replace("-", "_"): build.target.src_path for name in names}


def _locate(root: Path, name: str) -> tuple[Path, str]:
    """Follows a path such as `cart::tests::adds` through the files: `src/cart.rs` and `tests::adds`."""
    file, folder, parts = root, root.parent, name.split("::")
    while len(parts) > 1:
        folder /= parts[0]
        found = [path for path in (folder.with_suffix(".rs"), folder / "mod.rs") if path.is_file()]
        if not found or found[0] == root:
            break
        file, parts = found[0], parts[1:]
    return file, "::".join(parts)


def _line_number(name: str) -> int:
    """A doctest's line, for sorting: those of one item are numbered in file order, not as they finish."""
    doctest = _DOCTEST.fullmatch(name)
    return int(doctest["line"]) if doctest else 0


def _how(message: str) -> HowFailed:
    if message.startswith("error"):
        return "build"
    return "assertion" if "assertion" in message or "did not panic" in message else "exception"
