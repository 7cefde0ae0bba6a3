"""A log of what an issue's agents say and do, in one format for all programs. Too large for the journal."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from earnest.journal.journal import Journal
from earnest.journal.log_files import stream_file
from earnest.system.files import writing
from earnest.system.redaction import redact
from earnest.text.terminal import printable


class Utterance(NamedTuple):
    """One thing that an agent said or did."""

    at: float
    text: str


def add_to_stream(journal: Journal, issue: str, text: str) -> None:
    path = stream_file(journal, issue)
    when = datetime.now(UTC).isoformat(timespec="microseconds")
    lines = [f"{when} {line}\n" for line in redact(printable(text)).splitlines() if line.strip()]
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a", encoding="utf-8") as file:
            file.writelines(lines)


def spoke_at(journal: Journal, issue: str) -> float:
    """When an agent last said or did anything for the issue; 0 if none has."""
    try:
        return stream_file(journal, issue).stat().st_mtime
    except FileNotFoundError:
        return 0


class StreamReader:
    """Reads an issue's stream as it grows."""

    def __init__(self, journal: Journal, issue: str, *, from_end: bool = False) -> None:
        self._path = stream_file(journal, issue)
        self._offset = _size(self._path) if from_end else 0

    def read(self) -> list[Utterance]:
        """The whole lines that were added since the last reading."""
        size = _size(self._path)
        if size < self._offset:
            self._offset = 0  # It was rotated away.
        if size == self._offset:
            return []
        with self._path.open("rb") as file:
            file.seek(self._offset)
            whole, newline, _ = file.read().rpartition(b"\n")
        self._offset += len(whole) + len(newline)
        return list(utterances(whole.decode(errors="replace")))


def utterances(stream: str) -> Iterator[Utterance]:
    for line in stream.splitlines():
        when, _, text = line.partition(" ")
        with suppress(ValueError):  # A full disk, or a reader of only the end, cut the line short.
            yield Utterance(datetime.fromisoformat(when).timestamp(), text)


def _size(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0
