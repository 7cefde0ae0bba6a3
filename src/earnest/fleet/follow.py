"""Waits for submitted issues to stop, and passes their events to the journal's listeners."""

import time
from collections.abc import Sequence

import anyio

from earnest.core.reducer import apply
from earnest.core.state import State
from earnest.engine.context import RunContext
from earnest.errors import EarnestError
from earnest.fleet.connection import Fleet
from earnest.fleet.mirror import mirror
from earnest.fleet.status import status_of

_PAUSE = 0.25
_PAUSE_FOR_EACH = 0.05
"""Keeps a submitter of hundreds of issues to 20 requests a second."""
_CHECK_WORKERS_EVERY = 10


class _Follower:
    def __init__(self, fleet: Fleet, context: RunContext, issue: str, seen: int) -> None:
        self._fleet, self._context, self._issue = fleet, context, issue
        self._seen, self._read = seen, 0
        self._state: State | None = None

    async def is_busy(self) -> bool:
        status = await status_of(self._fleet, self._issue)
        if status and (self._state is None or self._state.updated_at != status.summary.updated_at):
            await mirror(self._fleet, self._context, self._issue)
            # Read back, because another process in this clone may have done the copying.
            for entry in self._context.journal.entries(self._issue, self._read):
                self._state, self._read = apply(self._state, entry.event, entry.at), entry.seq
                if entry.seq > self._seen:
                    self._context.journal.announce(entry, self._state)
        return status is not None and status.busy


async def follow(fleet: Fleet, context: RunContext, issues: Sequence[str], seen: int) -> None:
    """Listeners get the entries after `seen`. An outage is reported once, and waited out."""
    followers = [_Follower(fleet, context, issue, seen) for issue in issues]
    called_at, told = time.monotonic(), None
    while followers:
        try:
            followers = [follower for follower in followers if await follower.is_busy()]
            if followers and (told or time.monotonic() - called_at > _CHECK_WORKERS_EVERY):
                called_at = time.monotonic()
                await fleet.require_workers()
                told = None
        except EarnestError as error:
            if error.kind != "outage":
                raise
            if error.fix != told:
                context.notify(f"{error}\nThe issues are kept, and go on when that is mended.")
            told = error.fix
        if followers:
            await anyio.sleep(max(_PAUSE, _PAUSE_FOR_EACH * len(followers), 1 if told else 0))
