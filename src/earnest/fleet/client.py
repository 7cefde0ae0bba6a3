"""The fleet from the submitter's side."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import anyio

from earnest.core.events import Ended, Entry, Event, Failed
from earnest.core.issue import Issue
from earnest.core.retry import is_due
from earnest.core.state import State
from earnest.core.summary import ACTIVE, CLOSED, Summary
from earnest.engine.batch import Batch
from earnest.engine.clean import CleanResult
from earnest.engine.context import RunContext
from earnest.engine.issues import read_issues
from earnest.engine.notifiers import news_of, tell
from earnest.engine.reconcile import outside_change
from earnest.errors import EarnestError
from earnest.fleet.connection import RPC_TIMEOUT, Fleet
from earnest.fleet.follow import follow
from earnest.fleet.messages import EventsToRecord
from earnest.fleet.mirror import mirror
from earnest.fleet.payloads import redacted
from earnest.fleet.status import WorkflowStatus, all_statuses, status_of
from earnest.fleet.submit import submit
from earnest.trackers.references import issue_id

_ROUND_TRIP = 10
"""Seconds for a request to abort to reach a worker, and for its answer to come back."""


@dataclass(frozen=True)
class FleetRunner:
    """The `Runner` that hands issues to workers through Temporal."""

    fleet: Fleet
    context: RunContext

    @property
    def cancel_note(self) -> str:
        stop = f"earnest abort --temporal {self.fleet.address}"
        return f"What was submitted goes on. The same command attaches again; `{stop}` stops it."

    async def run(
        self,
        context: RunContext,
        batch: Batch,
        *,
        force: bool = False,
        unattended: bool = True,
        wait: bool = True,
    ) -> list[Summary]:
        """How each issue stands at the end, in the order given. Cancelling this leaves them running."""
        issues = [job.issue.id for job in batch.jobs]
        await self.fleet.require_workers()
        below = [other for job in batch.jobs for other in (*job.after, *job.links_below)]
        await self.reconcile(dict.fromkeys((*issues, *below)))
        seen = context.journal.last_seq()
        await submit(self.fleet, context, batch, force=force, unattended=unattended)
        if wait:
            await follow(self.fleet, context, issues, seen)
            for issue in issues:
                if _ended_without_worker(context.journal.entries(issue, seen)):
                    await tell(context, news_of(context, context.journal, issue))
        return [summary for issue in issues if (summary := await self.summary(issue))]

    async def summary(self, issue: str) -> Summary | None:
        """Brings our copy of its record up to date too."""
        status = await status_of(self.fleet, issue)
        if status and self._is_behind(status):
            await mirror(self.fleet, self.context, issue)
        return self._shown(issue, status)

    async def summaries(self, only: Sequence[str] | None = None) -> list[Summary]:
        """The most recent first. Without a worker our copies lag, so the server's status is used."""
        found = await all_statuses(self.fleet) if only is None else []
        statuses: dict[str, WorkflowStatus | None] = {status.summary.id: status for status in found}
        ours = {summary.id: summary for summary in self.context.journal.summaries.recent() if summary.fleet}
        answering = bool(await self.fleet.workers())
        for issue in dict.fromkeys((*statuses, *ours) if only is None else only):
            listed = statuses.get(issue)
            if only is None and not listed and ours[issue].state in CLOSED:
                statuses[issue] = None  # Its workflow has closed, and such issues only grow in number.
            elif listed is None or listed.busy or self._is_behind(listed):
                statuses[issue] = status = await status_of(self.fleet, issue)
                if answering and status and self._is_behind(status):
                    answering = await self._try_to_mirror(issue)
        if not answering:
            self.context.notify_once(str(self.fleet.no_worker()))
        shown = filter(None, (self._shown(issue, status) for issue, status in statuses.items()))
        return sorted(shown, key=lambda summary: -summary.updated_at) if only is None else list(shown)

    async def named(self, references: Sequence[str]) -> list[Summary]:
        issues = [issue_id(reference) for reference in references]
        found = await self.summaries(issues) if issues else []
        if unknown := [issue for issue in issues if issue not in {summary.id for summary in found}]:
            raise EarnestError(
                f"The fleet has not run {', '.join(unknown)}.",
                f"`earnest status --temporal {self.fleet.address}` lists the issues that it has.",
            )
        return found

    async def state(self, issue: str) -> State | None:
        return self.context.journal.history(issue).state if await self.summary(issue) else None

    async def record(self, seen: State, events: Sequence[Event]) -> bool:
        issue = seen.job.issue.id
        taken = await self.fleet.update(
            issue, "record", redacted(EventsToRecord(tuple(events), seen.updated_at))
        )
        await self.summary(issue)
        return bool(taken)

    async def clean(self, issue: str) -> CleanResult | None:
        """Workers remove a worktree on delivery, and the workflow removes its refs when it closes."""
        return None

    async def read_issues(self, references: Sequence[str]) -> list[Issue]:
        """Also learns how they and their dependencies stand, which planning reads from the journal."""
        await self.fleet.require_workers()
        await self.reconcile(map(issue_id, references))
        issues = await read_issues(self.context, references, reconcile_first=False)
        named = {issue.id for issue in issues}
        for issue in named:
            await self.summary(issue)
        await self.reconcile({other for issue in issues for other in issue.depends_on} - named)
        return issues

    async def due(self) -> list[str]:
        await self.fleet.require_workers()
        stopped = [s.id for s in await self.summaries() if s.state in ("interrupted", "halted")]
        return [i for i in reversed(stopped) if (state := await self.state(i)) and is_due(state, time.time())]

    async def reconcile(self, issues: Iterable[str]) -> None:
        for issue in issues:
            known = await self.summary(issue)
            if known and known.state not in ACTIVE | CLOSED and (known.head or known.pr):
                state = self.context.journal.history(issue).state
                if news := await outside_change(self.context, state):
                    await self.record(state, [news])

    async def abort(self, references: Sequence[str], grace: float) -> list[Summary]:
        candidates = await self.named(references) or await self.summaries()
        running = [summary.id for summary in candidates if summary.state in ACTIVE]
        if late := await self._signal_abort(running, grace + _ROUND_TRIP):
            self.context.notify(f"Not stopped yet: {', '.join(late)}. The server keeps the request.")
        return await self.summaries(running)

    async def _signal_abort(self, issues: Sequence[str], timeout: float) -> list[str]:
        """Gives those that have not stopped yet. They will, since the server keeps the request."""
        with self.fleet.explained():
            for issue in issues:
                await self.fleet.handle(issue).signal("abort", rpc_timeout=RPC_TIMEOUT)
        left = list(issues)
        with anyio.move_on_after(timeout):
            while left := [issue for issue in left if (s := await status_of(self.fleet, issue)) and s.busy]:
                await anyio.sleep(0.2)
        return left

    async def _try_to_mirror(self, issue: str) -> bool:
        try:
            await mirror(self.fleet, self.context, issue)
        except EarnestError as error:
            if error.kind != "outage":
                raise
            return False
        return True

    def _is_behind(self, status: WorkflowStatus) -> bool:
        """An issue that was also run here without a fleet keeps its own history."""
        ours = self.context.journal.summaries.of(status.summary.id)
        return ours is None or bool(ours.fleet and ours.updated_at != status.summary.updated_at)

    def _shown(self, issue: str, status: WorkflowStatus | None) -> Summary | None:
        """Our copy where it is current, since it has the report."""
        ours = self.context.journal.summaries.of(issue)
        if ours is None or not ours.fleet:
            return status.summary if status else None
        if status and ours.updated_at < status.summary.updated_at:
            return status.summary
        is_orphaned = ours.state in ACTIVE and not (status and status.is_open)
        return ours._replace(state="interrupted", resume_at=None) if is_orphaned else ours


def _ended_without_worker(entries: Sequence[Entry]) -> bool:
    """The workflow gave up on its workers, so none of them could send a notification."""
    return [type(entry.event) for entry in entries[-2:]] == [Failed, Ended]
