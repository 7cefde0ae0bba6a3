"""Test events: the common format that the probes write and other runners' output is converted to."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from earnest.core.evidence import TestStatus
from earnest.core.record import Record
from earnest.evidence.rule.check_outcome import HowFailed


class Started(Record, frozen=True, tag="started"):
    """A test runner began."""

    runner: str
    narrowed: bool = False


class Case(Record, frozen=True, tag="case"):
    """One test ended."""

    name: str
    status: TestStatus
    file: str = ""
    """An absolute path."""
    how: HowFailed | None = None
    message: str = ""
    doctest: bool = False
    row: str = ""


class Broken(Record, frozen=True, tag="broken"):
    """A test file could not be imported or compiled."""

    file: str
    message: str


class Imported(Record, frozen=True, tag="imported"):
    """A module that came from outside the tree. Whether the tree holds it too is decided later."""

    module: str
    file: str


class Cut(Record, frozen=True, tag="cut"):
    """Some results are lost."""

    why: str


class Ended(Record, frozen=True, tag="ended"):
    """The runner reported every test that it meant to run."""


Event = Started | Case | Broken | Imported | Cut | Ended

_decode = msgspec.json.Decoder(Event).decode


def read_events(report: Path) -> Iterator[Event]:
    with report.open("rb") as lines:
        for line in lines:
            try:
                yield _decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError):
                yield Cut("the test report is damaged")
