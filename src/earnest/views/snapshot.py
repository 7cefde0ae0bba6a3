"""One issue as the journal has it now, for views that look on from outside its run."""

from dataclasses import dataclass

from earnest.core.events import Entry
from earnest.core.fold import fold
from earnest.core.state import State
from earnest.core.summary import Summary
from earnest.journal.journal import Journal
from earnest.views.board import Board, Row


@dataclass(frozen=True)
class Snapshot:
    summary: Summary
    entries: list[Entry]
    state: State
    row: Row
    """As the terminal's grid would show it."""


def snapshot(journal: Journal, summary: Summary) -> Snapshot:
    entries = journal.entries(summary.id)
    state = fold(entries) if entries else None
    if state is None:
        raise journal.database.damaged(f"issue {summary.id} has no events")
    board = Board()
    board.hear(entries[-1], state)
    row = board.rows[summary.id]
    row.summary = summary  # Only this one knows of the lock, and of the agent's latest activity.
    return Snapshot(summary, entries, state, row)
