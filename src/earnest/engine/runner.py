"""Where issues run and their events are kept: on this machine, or on a fleet. The daemon asks no more."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from earnest.core.events import Event
from earnest.core.state import State
from earnest.core.summary import Summary
from earnest.engine.batch import Batch
from earnest.engine.clean import CleanResult, clean
from earnest.engine.context import RunContext
from earnest.engine.local_runner import run_batch
from earnest.journal.summaries import issue_lock
from earnest.system.locks import try_lock

# Not "run": `earnest abort` signals a process that holds issues for that purpose.
_PURPOSE = "daemon"


class Runner(Protocol):
    async def run(self, context: RunContext, batch: Batch) -> list[Summary]:
        """Submits the jobs as unattended, and waits for them. `context` is the one that planned them."""

    async def summaries(self) -> list[Summary]:
        """Of every issue of the repository."""

    async def state(self, issue: str) -> State | None: ...

    async def record(self, seen: State, events: Sequence[Event]) -> bool:
        """Appends to an idle issue. False, with nothing appended, if it is busy or no longer as `seen`."""

    async def clean(self, issue: str) -> CleanResult | None:
        """Removes the worktree of a merged or abandoned issue. None if there is none."""


@dataclass(frozen=True)
class LocalRunner:
    context: RunContext
    """Outlives the engines that run batches."""

    async def run(self, context: RunContext, batch: Batch) -> list[Summary]:
        return await run_batch(context, batch, unattended=True, purpose=_PURPOSE)

    async def summaries(self) -> list[Summary]:
        return self.context.journal.summaries.recent()

    async def state(self, issue: str) -> State | None:
        history = self.context.journal.history(issue)
        return None if history.is_empty else history.state

    async def record(self, seen: State, events: Sequence[Event]) -> bool:
        issue = seen.job.issue.id
        lock = try_lock(issue_lock(self.context.repository.state_dir, issue), _PURPOSE)
        if lock is None:
            return False
        with lock:
            history = self.context.journal.history(issue)
            if history.state.updated_at != seen.updated_at:
                return False
            for event in events:
                history.append(event)
        return True

    async def clean(self, issue: str) -> CleanResult | None:
        return await clean(self.context, issue)
