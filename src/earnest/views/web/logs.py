"""An issue's logs as a list that keeps its order, and one log as parts that a page can join."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from earnest.core.events import Entry
from earnest.core.record import digest
from earnest.core.reducer import apply
from earnest.core.state import State
from earnest.journal.journal import Journal
from earnest.journal.log_files import LogFile, log_files
from earnest.views.timeline import with_clock

_MOST_BYTES = 200_000


@dataclass(frozen=True)
class Log:
    """One entry of the list."""

    file: LogFile
    round: int | None
    """None for a log that spans rounds."""

    @property
    def title(self) -> str:
        if self.file.kind == "stream":
            return "What the agents did"
        return self.file.name if self.file.kind == "other" else f"{self.file.name} {self.file.kind}"


@dataclass(frozen=True)
class Part:
    """Whole lines of a log, and the offsets in the file at which they start and end."""

    text: str
    start: int
    end: int


def log_key(path: str) -> str:
    """A visitor picks a log by this, and never names a path."""
    return digest(path)


def logs_of(journal: Journal, issue: str) -> dict[str, Log]:
    """By key. Logs that keep growing come first and by name, since their times change."""
    times, rounds = _rounds(journal.entries(issue))
    spanning, timed = [], []
    for file in log_files(journal, issue):
        if file.kind in ("stream", "other"):
            spanning.append(Log(file, None))
        else:
            timed.append(Log(file, rounds[max(bisect_right(times, file.at) - 1, 0)]))
    spanning.sort(key=lambda log: (log.file.kind != "stream", log.file.name))
    return {log_key(log.file.path): log for log in (*spanning, *timed)}


def _rounds(entries: Sequence[Entry]) -> tuple[list[float], list[int]]:
    """The time of each event, and the round that the issue was in after it."""
    state: State | None = None
    rounds = []
    for entry in entries:
        state = apply(state, entry.event, entry.at)
        rounds.append(state.iteration)
    return [entry.at for entry in entries], rounds


def read_part(file: LogFile, start: int | None, *, is_growing: bool) -> Part:
    """From `start`, or else the log's end. A very long log is shortened in place, so `start` may be gone."""
    at_end = start is None or start > file.size
    first = max(0, file.size - _MOST_BYTES) if start is None or at_end else start
    with Path(file.path).open("rb") as opened:
        opened.seek(first)
        data = opened.read(_MOST_BYTES)
    is_full = len(data) == _MOST_BYTES
    if at_end and first and (skipped := data.find(b"\n", 0, -1) + 1):
        first, data = first + skipped, data[skipped:]
    if is_growing or first + len(data) < file.size:
        # The last line may be unfinished. One that fills the whole part is given as it is.
        data = data[: data.rfind(b"\n") + 1] or (data if is_full else b"")
    return Part(with_clock(file, data.decode(errors="replace")), first, first + len(data))
