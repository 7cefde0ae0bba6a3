"""The fleet from the submitter's side. It is a `Runner`, so the daemon can use it too."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import anyio

from earnest.core.events import Event
from earnest.core.issue import Issue
from earnest.core.retry import is_due
from earnest.core.state import State
from earnest.core.summary import ACTIVE, CLOSED, Summary
from earnest.engine.batch import Batch
from earnest.engine.clean import Cleaning
from earnest.engine.context import Engine
from earnest.engine.issues import read_issues
from earnest.engine.reconcile import news_of
from earnest.errors import EarnestError
from earnest.fleet.connection import PATIENCE, Fleet
from earnest.fleet.follow import follow
from earnest.fleet.messages import News
from earnest.fleet.mirror import mirror
from earnest.fleet.payloads import redacted
from earnest.fleet.status import Sighting, sight, sight_all
from earnest.fleet.submit import submit
from earnest.trackers.references import issue_id


@dataclass(frozen=True)
class FleetRunner:
    fleet: Fleet
    engine: Engine

    async def run(
        self, engine: Engine, batch: Batch, *, force: bool = False, unattended: bool = True, wait: bool = True
    ) -> list[Summary]:
        """How each issue stands at the end, in the order given. Cancelling this leaves them running."""
        issues = [job.issue.id for job in batch.jobs]
        await self.fleet.require_workers()
        below = [other for job in batch.jobs for other in (*job.after, *job.links_below)]
        await self._look_back(dict.fromkeys((*issues, *below)))
        seen = engine.journal.last_seq()
        await submit(self.fleet, engine, batch, force=force, unattended=unattended)
        if wait:
            await follow(self.fleet, engine, issues, seen)
        return [summary for issue in issues if (summary := await self.summary(issue))]

    async def summary(self, issue: str) -> Summary | None:
        """Brings our copy of its record up to date too."""
        sighting = await sight(self.fleet, issue)
        if sighting and self._is_behind(sighting):
            await mirror(self.fleet, self.engine, issue)
        return self._shown(issue, sighting)

    async def summaries(self, only: Sequence[str] | None = None) -> list[Summary]:
        """The most recent first. Without a worker our copies stay behind, and the server's word counts."""
        found = await sight_all(self.fleet) if only is None else []
        sightings: dict[str, Sighting | None] = {sighting.summary.id: sighting for sighting in found}
        ours = {summary.id: summary for summary in self.engine.journal.summaries.recent() if summary.fleet}
        answering = bool(await self.fleet.workers())
        for issue in dict.fromkeys((*sightings, *ours) if only is None else only):
            listed = sightings.get(issue)
            if only is None and not listed and ours[issue].state in CLOSED:
                sightings[issue] = None  # The server has let go of it, and asking would grow with the years.
            elif listed is None or listed.busy or self._is_behind(listed):
                sightings[issue] = sighting = await sight(self.fleet, issue)
                if answering and sighting and self._is_behind(sighting):
                    answering = await self._try_to_mirror(issue)
        if not answering:
            self.engine.say_once(str(self.fleet.no_worker()))
        shown = filter(None, (self._shown(issue, sighting) for issue, sighting in sightings.items()))
        return sorted(shown, key=lambda summary: -summary.updated_at) if only is None else list(shown)

    async def state(self, issue: str) -> State | None:
        return self.engine.journal.history(issue).state if await self.summary(issue) else None

    async def record(self, seen: State, events: Sequence[Event]) -> bool:
        issue = seen.job.issue.id
        taken = await self.fleet.update(issue, "record", redacted(News(tuple(events), seen.updated_at)))
        await self.summary(issue)
        return bool(taken)

    async def clean(self, issue: str) -> Cleaning | None:
        """Workers remove a worktree on delivery, and the workflow removes its refs when it closes."""
        return None

    async def read_issues(self, references: Sequence[str]) -> list[Issue]:
        """Also learns how they and their dependencies stand, which planning reads from the journal."""
        await self.fleet.require_workers()
        await self._look_back(map(issue_id, references))
        issues = await read_issues(self.engine, references, look_back=False)
        named = {issue.id for issue in issues}
        for issue in named:
            await self.summary(issue)
        await self._look_back({other for issue in issues for other in issue.depends_on} - named)
        return issues

    async def due(self) -> list[str]:
        """Those that were interrupted, and those whose halt is over."""
        stopped = [s.id for s in await self.summaries() if s.state in ("interrupted", "halted")]
        return [i for i in reversed(stopped) if (state := await self.state(i)) and is_due(state, time.time())]

    async def _look_back(self, issues: Iterable[str]) -> None:
        """Records what people did with delivered work, as `reconcile` does locally."""
        for issue in issues:
            known = await self.summary(issue)
            if known and known.state not in ACTIVE | CLOSED and (known.head or known.pr):
                state = self.engine.journal.history(issue).state
                if news := await news_of(self.engine, state):
                    await self.record(state, [news])

    async def abort(self, issues: Sequence[str], patience: float) -> list[str]:
        """Gives those that have not stopped yet. They will, since the server keeps the request."""
        with self.fleet.explained():
            for issue in issues:
                await self.fleet.handle(issue).signal("abort", rpc_timeout=PATIENCE)
        left = list(issues)
        with anyio.move_on_after(patience):
            while left := [issue for issue in left if (s := await sight(self.fleet, issue)) and s.busy]:
                await anyio.sleep(0.2)
        return left

    async def _try_to_mirror(self, issue: str) -> bool:
        try:
            await mirror(self.fleet, self.engine, issue)
        except EarnestError as error:
            if error.kind != "outage":
                raise
            return False
        return True

    def _is_behind(self, sighting: Sighting) -> bool:
        """An issue that was also run here without a fleet keeps its own history."""
        ours = self.engine.journal.summaries.of(sighting.summary.id)
        return ours is None or bool(ours.fleet and ours.updated_at != sighting.summary.updated_at)

    def _shown(self, issue: str, sighting: Sighting | None) -> Summary | None:
        """Our copy where it is current, since it has the report."""
        ours = self.engine.journal.summaries.of(issue)
        if ours is None or not ours.fleet:
            return sighting.summary if sighting else None
        if sighting and ours.updated_at < sighting.summary.updated_at:
            return sighting.summary
        is_orphaned = ours.state in ACTIVE and not (sighting and sighting.is_open)
        return ours._replace(state="interrupted", resume_at=None) if is_orphaned else ours
