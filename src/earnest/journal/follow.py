"""Following what another process appends."""

import math
import time
from collections.abc import Iterator

from earnest.core.events import Entry
from earnest.core.summary import ACTIVE
from earnest.journal.journal import Journal

_LOOK_SECONDS = 0.2


def follow(
    journal: Journal, issue: str | None, after: int = 0, seconds: float = math.inf
) -> Iterator[list[Entry]]:
    """The new entries at each poll, possibly none, until the issue stops or the time is up."""
    deadline = time.monotonic() + seconds
    while True:
        # Asked before reading, so that its last events are not missed.
        goes_on = issue is None or is_active(journal, issue)
        entries = journal.entries(issue, after)
        after = entries[-1].seq if entries else after
        yield entries
        if not goes_on or time.monotonic() >= deadline:
            return
        time.sleep(_LOOK_SECONDS)


def is_active(journal: Journal, issue: str) -> bool:
    summary = journal.summaries.of(issue)
    return summary is not None and summary.state in ACTIVE
