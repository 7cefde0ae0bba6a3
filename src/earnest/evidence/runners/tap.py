"""Reads the Test Anything Protocol from a check's standard output, line by line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from earnest.core.evidence import TestStatus
from earnest.evidence.rule.check_outcome import HowFailed
from earnest.evidence.runners.events import Case, Cut, Ended, Event, Started

_POINT = re.compile(r"(?P<indent>(?:    )*)(?P<not>not )?ok(?: +(?P<number>\d+))?(?: +-)?(?: +(?P<text>.*))?")
_DIRECTIVE = re.compile(r"(?:^|\s)#\s*(?:(?P<skip>skip|todo)|time=|in \d+ ?m?s).*", re.IGNORECASE)
_PLAN = re.compile(r"1\.\.(\d+)(?:\s*#.*)?")
_KEPT_LINES = 8


@dataclass
class _Point:
    names: list[str]
    status: TestStatus
    depth: int = 0
    heading: int = 0
    """How many comments came before it."""
    details: list[str] = field(default_factory=list)


class TapReader:
    """Parses TAP lines into test events."""

    def __init__(self) -> None:
        self._points: list[_Point] = []
        self._headings: list[str] = []
        self._has_version = False
        self._is_tape = False
        self._planned: int | None = None
        self._counted = 0
        self._bailed_out = ""
        self._yaml_end: str | None = None

    @property
    def found_tap(self) -> bool:
        """Whether the output is TAP. That needs a version or a plan, since any program may print `ok`."""
        return self._has_version or (self._planned is not None and bool(self._points))

    def take(self, line: str) -> None:
        line = line.rstrip()[:1000]
        if self._yaml_end is not None and (not line or line.startswith(" ")):
            self._yaml_end = None if line == self._yaml_end else self._yaml_end
            self._explain(line.removesuffix("..."))
        elif line.strip() == "---" and line.startswith(" ") and self._points:
            self._yaml_end = line.replace("---", "...")
        elif point := _POINT.fullmatch(line):
            self._yaml_end = None
            self._add(point)
        elif plan := _PLAN.fullmatch(line):
            self._planned = (self._planned or 0) + int(plan[1])
        elif line.startswith("TAP version "):
            self._has_version = True
        elif line.startswith("Bail out!"):
            self._bailed_out = line
        elif line.startswith("# "):
            self._take_comment(line[2:])

    def _take_comment(self, text: str) -> None:
        # tape names each test in a comment, and its points are single assertions, most of them nameless.
        if self._has_version and not self._points and not text.startswith("Subtest"):
            self._is_tape = True
        if self._is_tape:
            self._headings.append(text)
        else:
            self._explain(text)

    def _explain(self, text: str) -> None:
        last = self._points[-1] if self._points else None
        if last and last.status == "failed" and text.strip() and len(last.details) < _KEPT_LINES:
            last.details.append(text.strip())

    def _add(self, point: re.Match[str]) -> None:
        depth, text = len(point["indent"]) // 4, point["text"] or ""
        directive = _DIRECTIVE.search(text)
        name = text[: directive.start()].strip() if directive else text
        status: TestStatus = "failed" if point["not"] else "passed"
        status = "skipped" if directive and directive["skip"] else status
        self._counted += depth == 0
        for earlier in reversed(self._points):  # Subtests come before the point that names them.
            if earlier.depth <= depth:
                break
            earlier.names.insert(0, name)
        self._points.append(_Point([name or f"test {point['number']}"], status, depth, len(self._headings)))

    def events(self) -> Iterator[Event]:
        yield Started("tap")
        for point in self._by_heading() if self._is_tape else self._points:
            how: HowFailed | None = "assertion" if point.status == "failed" else None
            yield Case(" > ".join(point.names), point.status, how=how, message="\n".join(point.details))
        if self._bailed_out:
            yield Cut(self._bailed_out)
        elif self._planned == self._counted:
            yield Ended()

    def _by_heading(self) -> list[_Point]:
        tests: dict[int, _Point] = {}
        for point in self._points:
            test = tests.setdefault(point.heading, _Point([self._headings[point.heading - 1]], "skipped"))
            if test.status != "failed" and point.status != "skipped":
                test.status = point.status
                test.details = [*point.names, *point.details] if point.status == "failed" else []
        return list(tests.values())
