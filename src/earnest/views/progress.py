"""A run's progress as it happens: a grid, plain lines or only a heartbeat."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import anyio

from earnest.core import events as ev
from earnest.core.state import State
from earnest.errors import EarnestError
from earnest.journal.agent_stream import StreamReader
from earnest.journal.journal import Journal
from earnest.views.board import Board
from earnest.views.grid import FRAME_SECONDS
from earnest.views.heartbeat import Heartbeat
from earnest.views.stderr import print_progress, say, silence
from earnest.views.timeline import clock, from_stream

if TYPE_CHECKING:
    from earnest.views.live import LiveGrid

_LOOK_SECONDS = 1
_MOST_NAMED = 5


class Display:
    """Shows a run's progress on the terminal."""

    def __init__(
        self,
        journal: Journal,
        grid: LiveGrid | None = None,
        quiet: bool = False,
        verbose: bool = False,
        copy: Callable[[ev.Entry], None] | None = None,
    ) -> None:
        """`copy` gets every entry of the run's issues, whatever is shown."""
        self._journal, self._grid, self._quiet, self._verbose = journal, grid, quiet, verbose
        self._copy = copy
        self._board = Board()
        self._heartbeat = Heartbeat(self._board, time.time())
        self._streams: dict[str, StreamReader] = {}
        self._messages_seen = journal.last_seq()
        self._looked_at = time.time()

    def on_entry(self, entry: ev.Entry, state: State) -> None:
        if self._verbose and entry.issue not in self._streams:
            self._streams[entry.issue] = StreamReader(self._journal, entry.issue, from_end=True)
        self._board.on_entry(entry, state)
        self._catch_up()
        if not isinstance(entry.event, ev.MessageSent):
            self._show(entry)

    async def keep_showing(self) -> None:
        with _contained():
            while True:
                await anyio.sleep(FRAME_SECONDS)
                self.tick(time.time())

    def tick(self, now: float) -> None:
        self._catch_up()
        if now - self._looked_at >= _LOOK_SECONDS:
            self._looked_at = now
            self._board.look(self._journal.summaries, now)
        # A command that has no issues, such as `queue`, has no grid either.
        grid = self._grid if self._board.rows else None
        beat = [] if grid else self._heartbeat.beat(now, silence())
        for line in [*beat, *self._heartbeat.stalls(now)]:
            say(f"{clock(now)} {line}")
        if grid:
            grid.draw(list(self._board.rows.values()), now)

    def close(self) -> None:
        with _contained():
            if self._grid:
                self._grid.close()
            self._catch_up()
            self._board.look(self._journal.summaries, time.time())
            if cut := [f"#{row.summary.id}" for row in self._board.in_states("interrupted")]:
                which = ", ".join(cut) if len(cut) <= _MOST_NAMED else f"{len(cut)} issues"
                say(f"Interrupted {which}. The work is kept, and `earnest resume` goes on with it.")

    def _catch_up(self) -> None:
        """Reads what listeners do not get: the agents' streams, and other processes' messages."""
        for issue, stream in self._streams.items():
            for line in from_stream(issue, stream.read()):
                say(str(line), line.tone)
        for entry in self._journal.entries(after=self._messages_seen, kind="steered"):
            self._messages_seen = entry.seq
            if entry.issue in self._board.rows:
                self._show(entry)

    def _show(self, entry: ev.Entry) -> None:
        if self._copy:
            self._copy(entry)
        if not self._quiet and (self._verbose or not self._grid or _is_beyond_the_grid(entry.event)):
            print_progress(entry)


def _is_beyond_the_grid(event: ev.Event) -> bool:
    match event:
        case ev.Failed() | ev.Ended() | ev.MessageSent() | ev.MessageAnswered():
            return True
        case ev.PhasesSelected(warnings=[_, *_]) | ev.WorktreeReset(str()) | ev.Provisioned(afresh=True):
            return True
    return False


@contextmanager
def _contained() -> Iterator[None]:
    """A closed terminal or an unreadable log must not end the work."""
    try:
        yield
    except (OSError, EarnestError) as error:
        say(f"Progress cannot be shown: {error}")
