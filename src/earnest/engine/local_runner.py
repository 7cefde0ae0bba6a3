"""The runner that works in this process and keeps events in this clone's journal."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from earnest.core.events import Event
from earnest.core.issue import Issue
from earnest.core.state import State
from earnest.core.summary import ACTIVE, Summary
from earnest.engine.abort import abort
from earnest.engine.batch import Batch
from earnest.engine.clean import CleanResult, clean
from earnest.engine.context import RunContext
from earnest.engine.issues import read_issues
from earnest.engine.lookup import known_summary
from earnest.engine.reconcile import reconcile
from earnest.engine.resume import due_issues
from earnest.engine.run_batch import run_batch
from earnest.errors import EarnestError
from earnest.journal.summaries import issue_lock
from earnest.system.locks import try_lock


@dataclass(frozen=True)
class LocalRunner:
    """The `Runner` for this machine."""

    context: RunContext
    purpose: str = "daemon"
    """What `earnest locks` shows. `earnest abort` signals only a process whose purpose is "run"."""
    cancel_note: None = None

    async def read_issues(self, references: Sequence[str]) -> list[Issue]:
        return await read_issues(self.context, references)

    async def reconcile(self, issues: Iterable[str]) -> None:
        await self.context.launcher.end_orphans()  # Even if the issue turns out to be closed.
        for issue in issues:
            await reconcile(self.context, issue)

    async def run(
        self,
        context: RunContext,
        batch: Batch,
        *,
        force: bool = False,
        unattended: bool = True,
        wait: bool = True,
    ) -> list[Summary]:
        """Runs the batch. `wait` is ignored, since the work happens in this process."""
        return await run_batch(context, batch, force=force, unattended=unattended, purpose=self.purpose)

    async def summaries(self) -> list[Summary]:
        return self.context.journal.summaries.recent()

    async def named(self, references: Sequence[str]) -> list[Summary]:
        return [known_summary(self.context.journal.summaries, reference) for reference in references]

    async def state(self, issue: str) -> State | None:
        history = self.context.journal.history(issue)
        return None if history.is_empty else history.state

    async def due(self) -> list[str]:
        return due_issues(self.context.journal)

    async def record(self, seen: State, events: Sequence[Event]) -> bool:
        issue = seen.job.issue.id
        lock = try_lock(issue_lock(self.context.repository.state_dir, issue), self.purpose)
        if lock is None:
            return False
        with lock:
            history = self.context.journal.history(issue)
            if history.state.updated_at != seen.updated_at:
                return False
            for event in events:
                history.append(event)
        return True

    async def abort(self, references: Sequence[str], grace: float) -> list[Summary]:
        context, named = self.context, await self.named(references)
        if away := next((summary for summary in named if summary.fleet), None):
            raise EarnestError(f"Issue {away.id} belongs to a fleet.", f"Add `--temporal {away.fleet}`.")
        candidates = named or context.journal.summaries.in_states(ACTIVE)
        running = [summary.id for summary in candidates if summary.state in ACTIVE and not summary.fleet]
        still_held = await abort(context.journal, running, grace)
        if orphans := await context.launcher.end_orphans():
            context.notify(f"Ended {orphans} processes that had outlived their run.")
        if still_held:
            context.notify(f"Still held: {', '.join(still_held)}. `earnest locks` shows by whom.")
        return await self.named(running)

    async def clean(self, issue: str) -> CleanResult | None:
        return await clean(self.context, issue)
