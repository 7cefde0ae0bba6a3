"""What happened, in order and in words."""

import time
from collections.abc import Iterable
from typing import NamedTuple

from earnest.core.events import Entry
from earnest.core.inert import printable
from earnest.views.lines import describe


class Line(NamedTuple):
    seq: int
    issue: str
    at: float
    text: str
    """One line with no control characters. It may still hold markup."""

    def __str__(self) -> str:
        return f"{time.strftime('%H:%M:%S', time.localtime(self.at))} #{self.issue} {self.text}"


def timeline(entries: Iterable[Entry]) -> list[Line]:
    """As in `timeline(journal.entries(issue))`. Events that are not worth a line are left out."""
    return [
        Line(entry.seq, entry.issue, entry.at, " ".join(printable(text).split()))
        for entry in entries
        if (text := describe(entry.event))
    ]
