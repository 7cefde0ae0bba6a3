"""What happened, in order and in words."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from earnest.core.events import Entry
from earnest.core.inert import printable
from earnest.journal.stream import Utterance
from earnest.views.lines import describe
from earnest.views.table import one_line


class Line(NamedTuple):
    seq: int
    """Of its event; 0 for a line of an agent's stream."""
    issue: str
    at: float
    text: str
    """One line with no control characters. It may still hold markup."""

    def __str__(self) -> str:
        return f"{clock(self.at)} #{self.issue} {self.text}"


def clock(at: float) -> str:
    return time.strftime("%H:%M:%S", time.localtime(at))


def timeline(entries: Iterable[Entry]) -> list[Line]:
    """As in `timeline(journal.entries(issue))`. Events that are not worth a line are left out."""
    return [
        Line(entry.seq, entry.issue, entry.at, one_line(text))
        for entry in entries
        if (text := describe(entry.event))
    ]


def from_stream(issue: str, utterances: Iterable[Utterance]) -> list[Line]:
    return [Line(0, issue, at, f"│ {printable(text)}") for at, text in utterances]
