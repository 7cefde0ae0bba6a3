"""The fleet's runner, in workflow code: ask the core for the next step, and have a worker perform it.

What is scheduled depends only on the recorded entries. `next_step` fills in an activity's input, which a
replay does not compare, so a release that decides differently can still go on with a running issue.
"""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy

from earnest.core.events import (
    Assigned,
    BaselineRan,
    Called,
    Checked,
    Ended,
    Failed,
    MessageSent,
    Started,
    Waited,
)
from earnest.core.failures import Failure
from earnest.core.next_step import next_step
from earnest.core.steps import Ending, Wait
from earnest.fleet.event_log import EventLog
from earnest.fleet.messages import (
    HOLD,
    PERFORM,
    VACATE,
    AssignmentAccepted,
    EntriesAdded,
    Names,
    Offer,
    StepRequest,
    Submission,
    WorkerFailure,
)

MOST_SETBACKS = 4
"""Stays in a row that break off with no work done. An issue that kills its workers must not kill them all."""
_LONGEST_PAUSE = 60
_FIRST_REFUSAL = timedelta(seconds=10)
"""How long the worker that has the worktree gets to answer before any other may."""
_UNBOUNDED = timedelta(days=365)
"""Steps time themselves out, and heartbeats tell of a dead worker."""
_ONCE = RetryPolicy(maximum_attempts=1)
_SILENCE = Failure(
    "outage", "Its workers keep falling silent.\nLook in their logs for a crash or a lack of memory."
)


@dataclass
class _Lease:
    id: str
    hold: asyncio.Task[WorkerFailure | None]
    """An activity that lasts for the stay. It fills one of the worker's slots, and its heartbeats go on."""
    worker: str | None = None
    has: int = 0


class Driver:
    """Takes one submission to its ending, unless it is aborted."""

    def __init__(self, names: Names, log: EventLog, submission: Submission) -> None:
        self.submission, self.aborting = submission, False
        self._names, self._log = names, log
        self._caller = timedelta(seconds=submission.takeover_after)
        self._offered: _Lease | None = None
        self._heard: _Lease | None = None
        """Whose entries count. A worker that fell silent is still heard until any other is asked."""
        self._setbacks = 0
        self._refusers: list[str] = []
        self._insisting = False

    @property
    def is_over(self) -> bool:
        return self.aborting or self._log.state.ending is not None

    def seated(self, seated: AssignmentAccepted) -> None:
        if (tenure := self._offered) and tenure.id == seated.tenure:
            tenure.worker, tenure.has = seated.worker, seated.has
            self._offered, self._heard, self._refusers = None, tenure, []
            self._insisting = False
            self._log.append(Assigned(seated.worker, seated.lost))

    def noted(self, noted: EntriesAdded) -> None:
        if (tenure := self._heard) and tenure.id == noted.tenure:
            entries = noted.entries[len(self._log.entries) - noted.after :]
            self._log.extend(entries)
            tenure.has = max(tenure.has, noted.after + len(noted.entries))
            if any(isinstance(entry.event, Called | Checked | BaselineRan) for entry in entries):
                self._setbacks = 0

    async def drive(self) -> None:
        home = self._log.state.worker
        while not self.is_over:
            if wait := self._open_wait():
                await self._sleep(wait)
            elif tenure := await self._find_seat(home):
                home = await self._stay(tenure)
            else:
                home = None
        if not self._log.state.ending:
            self._log.append(MessageSent(workflow.uuid4().hex[:8], "abort"))

    async def _find_seat(self, home: str | None) -> _Lease | None:
        """On that worker, or else on the first that has room."""
        self._offered = tenure = self._offer(home)
        self._heard = self._heard if home else None
        with suppress(TimeoutError):
            await workflow.wait_condition(
                lambda: bool(tenure.worker) or tenure.hold.done() or self.aborting,
                timeout=_FIRST_REFUSAL if home else None,
            )
        if tenure.worker:
            return tenure
        self._offered = None
        trouble = await _outcome(tenure.hold)
        if trouble and not home:
            await (self._refused(trouble) if isinstance(trouble, WorkerFailure) else self._set_back(_SILENCE))
        return None

    async def _stay(self, tenure: _Lease) -> str | None:
        """Works there for as long as it can, and gives the worker to ask first next time."""
        if await self._work(tenure):
            await self._vacate(tenure)
        trouble = await _outcome(tenure.hold)
        if trouble is None:
            return tenure.worker if self._open_wait() else None
        if isinstance(trouble, WorkerFailure):
            await self._set_back(trouble.failure)
            return None
        await self._set_back(_SILENCE)
        # Silence may have been the server's, and then the worker still has its edits and its last result.
        return tenure.worker

    def _offer(self, home: str | None) -> _Lease:
        agreement = self.submission.agreement
        offer = Offer(self._log.issue, workflow.uuid4().hex, agreement, bool(home), self._insisting)
        hold = workflow.start_activity(
            HOLD,
            offer,
            result_type=WorkerFailure,
            task_queue=self._names.worker(home) if home else self._names.any_worker,
            start_to_close_timeout=_UNBOUNDED,
            heartbeat_timeout=self._caller,
            retry_policy=_ONCE,
        )
        return _Lease(offer.tenure, hold)

    async def _work(self, tenure: _Lease) -> bool:
        """False if the worker stopped answering."""
        while not self.is_over and not tenure.hold.done():
            if wait := self._open_wait():
                if wait.for_window:
                    break
                await self._sleep(wait)
            elif (stays := await self._perform(tenure)) is not True:
                return stays is False or self.aborting
        return True

    async def _perform(self, tenure: _Lease) -> object:
        """Whether the worker takes another step, or the error. What happened comes in through `noted`."""
        step = next_step(self._log.state)
        assert step and tenure.worker
        performing = workflow.start_activity(
            PERFORM,
            StepRequest(tenure.id, step, tuple(self._log.entries[tenure.has :])),
            task_queue=self._names.worker(tenure.worker),
            schedule_to_start_timeout=self._caller,
            start_to_close_timeout=_UNBOUNDED,
            heartbeat_timeout=self._caller,
            retry_policy=_ONCE,
        )
        tenure.has = len(self._log.entries)
        await workflow.wait_condition(lambda: performing.done() or tenure.hold.done() or self.aborting)
        return await _outcome(performing)

    async def _vacate(self, tenure: _Lease) -> None:
        """Cancelling would do, but reaches the worker only with its next heartbeat."""
        assert tenure.worker
        if not tenure.hold.done():
            queue = self._names.worker(tenure.worker)
            telling = workflow.start_activity(
                VACATE, tenure.id, task_queue=queue, start_to_close_timeout=_FIRST_REFUSAL
            )
            await workflow.wait_condition(tenure.hold.done)
            await _outcome(telling)

    async def _refused(self, trouble: WorkerFailure) -> None:
        """A broken worker is always free, so it gets most offers. Its word alone must not fail a backlog."""
        self._refusers.append(trouble.worker)
        others_agree = len(set(self._refusers)) >= min(trouble.workers, MOST_SETBACKS)
        if trouble.reluctant and others_agree:
            self._insisting = True  # It then waits, halts or fails as a local run does.
        else:
            await self._pause_or_fail(trouble.failure, len(self._refusers), may_fail=others_agree)

    async def _set_back(self, failure: Failure) -> None:
        self._setbacks += 1
        await self._pause_or_fail(failure, self._setbacks)

    async def _pause_or_fail(self, failure: Failure, tries: int, may_fail: bool = True) -> None:
        if self.is_over:
            return
        if tries < MOST_SETBACKS or not may_fail:
            await self._pause(min(tries - 1, _LONGEST_PAUSE))
        else:
            self._log.append(Failed(failure))
            self._log.append(Ended(Ending("failed", failure.kind, failure.message)))

    def _open_wait(self) -> Wait | None:
        last = self._log.entries[-1].event
        return last.step if isinstance(last, Started) and isinstance(last.step, Wait) else None

    async def _sleep(self, wait: Wait) -> None:
        await self._pause(wait.until - workflow.time())
        if not self.aborting:
            self._log.append(Waited())

    async def _pause(self, seconds: float) -> None:
        if seconds > 0:
            with suppress(TimeoutError):
                await workflow.wait_condition(lambda: self.aborting, timeout=seconds)


async def _outcome(activity: asyncio.Task[Any]) -> object:
    """Its result or its error. One that is still going is cancelled."""
    activity.cancel()
    [outcome] = await asyncio.gather(activity, return_exceptions=True)
    return outcome
