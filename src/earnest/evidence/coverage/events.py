"""Coverage events: the common format that instruments write and other reports are converted to."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType

import msgspec

from earnest.core.record import Record

Watched = Mapping[str, Sequence[int]]
"""The lines that a run is asked about, by path from the tree's root."""
NO_LINES: Watched = MappingProxyType({})


class Instrumented(Record, frozen=True, tag="instrumented"):
    """An instrument began."""

    family: str
    process: str = ""
    """Given by a process whose counts are lost unless it reports `Exited`."""


class Exited(Record, frozen=True, tag="exited"):
    """A process has reported all its counts."""

    process: str


class Loaded(Record, frozen=True, tag="loaded"):
    """The counts of these scripts were read. The paths are absolute."""

    files: tuple[str, ...]


class Lines(Record, frozen=True, tag="lines"):
    """Watched lines of one file that ran, or that have not so far."""

    file: str
    ran: tuple[int, ...] = ()
    missed: tuple[int, ...] = ()
    test: str = ""
    """The running test, as its absolute file, `::` and its name."""
    after_loaded: tuple[str, ...] = ()
    """The scripts that ran in the same interval. The test files among them may have run the lines."""


class Gap(Record, frozen=True, tag="gap"):
    """A reason why some lines may have run without being recorded."""

    why: str
    family: str = ""
    """The language that it concerns. Empty: all."""
    file: str = ""
    if_never_loaded: bool = False
    """The gap applies only to files with no recorded lines."""


Event = Instrumented | Exited | Loaded | Lines | Gap

_decode = msgspec.json.Decoder(Event).decode


def read_events(report: Path) -> Iterator[Event]:
    with report.open("rb") as lines:
        for line in lines:
            try:
                yield _decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError):
                yield Gap("The coverage report is damaged.")


def from_counts(file: str, counts: Mapping[int, float], watched: Watched) -> Lines:
    known = [line for line in watched[file] if line in counts]
    return Lines(file, tuple(n for n in known if counts[n] > 0), tuple(n for n in known if counts[n] <= 0))
