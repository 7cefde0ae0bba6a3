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

MAX_FAILED_LEASES = 4
"""Leases in a row that may fail with no work done, so that one issue cannot crash every worker."""
_LONGEST_PAUSE = 60
_ANSWER_TIMEOUT = timedelta(seconds=10)
"""How long the worker that has the worktree gets to answer before any other may."""
_UNBOUNDED = timedelta(days=365)
"""Steps time themselves out, and heartbeats tell of a dead worker."""
_ONCE = RetryPolicy(maximum_attempts=1)
_NO_HEARTBEAT = Failure(
    "outage", "Its workers keep falling silent.\nLook in their logs for a crash or a lack of memory."
)


@dataclass
class _Lease:
    id: str
    hold: asyncio.Task[WorkerFailure | None]
    """An activity that lasts as long as the lease. It fills a worker's slot, and sends heartbeats."""
    worker: str | None = None
    entry_count: int = 0


class Driver:
    """Takes one submission to its ending, unless it is aborted."""

    def __init__(self, names: Names, log: EventLog, submission: Submission) -> None:
        self.submission, self.aborting = submission, False
        self._names, self._log = names, log
        self._takeover_after = timedelta(seconds=submission.takeover_after)
        self._offered: _Lease | None = None
        self._current: _Lease | None = None
        """The lease whose entries are accepted. A silent worker's still are, until another is asked."""
        self._failed_leases = 0
        self._refusers: list[str] = []
        self._last_resort = False

    @property
    def is_over(self) -> bool:
        return self.aborting or self._log.state.ending is not None

    def on_accepted(self, accepted: AssignmentAccepted) -> None:
        if (lease := self._offered) and lease.id == accepted.lease:
            lease.worker, lease.entry_count = accepted.worker, accepted.entry_count
            self._offered, self._current, self._refusers = None, lease, []
            self._last_resort = False
            self._log.append(Assigned(accepted.worker, accepted.lost))

    def on_entries(self, added: EntriesAdded) -> None:
        if (lease := self._current) and lease.id == added.lease:
            entries = added.entries[len(self._log.entries) - added.after :]
            self._log.extend(entries)
            lease.entry_count = max(lease.entry_count, added.after + len(added.entries))
            if any(isinstance(entry.event, Called | Checked | BaselineRan) for entry in entries):
                self._failed_leases = 0

    async def drive(self) -> None:
        previous_worker = self._log.state.worker
        while not self.is_over:
            if wait := self._open_wait():
                await self._sleep(wait)
            elif lease := await self._find_worker(previous_worker):
                previous_worker = await self._run_lease(lease)
            else:
                previous_worker = None
        if not self._log.state.ending:
            self._log.append(MessageSent(workflow.uuid4().hex[:8], "abort"))

    async def _find_worker(self, previous_worker: str | None) -> _Lease | None:
        """Offers the issue to that worker or, with None, to the first that has room."""
        self._offered = lease = self._offer(previous_worker)
        self._current = self._current if previous_worker else None
        with suppress(TimeoutError):
            await workflow.wait_condition(
                lambda: bool(lease.worker) or lease.hold.done() or self.aborting,
                timeout=_ANSWER_TIMEOUT if previous_worker else None,
            )
        if lease.worker:
            return lease
        self._offered = None
        failed = await _outcome(lease.hold)
        if failed and not previous_worker:
            await (
                self._refused(failed)
                if isinstance(failed, WorkerFailure)
                else self._count_failure(_NO_HEARTBEAT)
            )
        return None

    async def _run_lease(self, lease: _Lease) -> str | None:
        """Runs steps on that worker for as long as it can, and gives the worker to ask first next time."""
        if await self._work(lease):
            await self._release(lease)
        failed = await _outcome(lease.hold)
        if failed is None:
            return lease.worker if self._open_wait() else None
        if isinstance(failed, WorkerFailure):
            await self._count_failure(failed.failure)
            return None
        await self._count_failure(_NO_HEARTBEAT)
        # Perhaps only the server was down. The worker then still has its edits and its last result.
        return lease.worker

    def _offer(self, previous_worker: str | None) -> _Lease:
        agreement = self.submission.agreement
        offer = Offer(
            self._log.issue, workflow.uuid4().hex, agreement, bool(previous_worker), self._last_resort
        )
        hold = workflow.start_activity(
            HOLD,
            offer,
            result_type=WorkerFailure,
            task_queue=self._names.worker(previous_worker) if previous_worker else self._names.any_worker,
            start_to_close_timeout=_UNBOUNDED,
            heartbeat_timeout=self._takeover_after,
            retry_policy=_ONCE,
        )
        return _Lease(offer.lease, hold)

    async def _work(self, lease: _Lease) -> bool:
        """False if the worker stopped answering."""
        while not self.is_over and not lease.hold.done():
            if wait := self._open_wait():
                if wait.for_window:
                    break
                await self._sleep(wait)
            elif (continues := await self._perform(lease)) is not True:
                return continues is False or self.aborting
        return True

    async def _perform(self, lease: _Lease) -> object:
        """Whether the worker takes another step, or the error. Its events come in through `on_entries`."""
        step = next_step(self._log.state)
        assert step and lease.worker
        performing = workflow.start_activity(
            PERFORM,
            StepRequest(lease.id, step, tuple(self._log.entries[lease.entry_count :])),
            task_queue=self._names.worker(lease.worker),
            schedule_to_start_timeout=self._takeover_after,
            start_to_close_timeout=_UNBOUNDED,
            heartbeat_timeout=self._takeover_after,
            retry_policy=_ONCE,
        )
        lease.entry_count = len(self._log.entries)
        await workflow.wait_condition(lambda: performing.done() or lease.hold.done() or self.aborting)
        return await _outcome(performing)

    async def _release(self, lease: _Lease) -> None:
        """Cancelling would do, but reaches the worker only with its next heartbeat."""
        assert lease.worker
        if not lease.hold.done():
            queue = self._names.worker(lease.worker)
            releasing = workflow.start_activity(
                VACATE, lease.id, task_queue=queue, start_to_close_timeout=_ANSWER_TIMEOUT
            )
            await workflow.wait_condition(lease.hold.done)
            await _outcome(releasing)

    async def _refused(self, failed: WorkerFailure) -> None:
        """A broken worker is always free, so it gets most offers. It alone must not fail every issue."""
        self._refusers.append(failed.worker)
        others_agree = len(set(self._refusers)) >= min(failed.workers, MAX_FAILED_LEASES)
        if failed.would_take and others_agree:
            self._last_resort = True  # It then waits, halts or fails as a local run does.
        else:
            await self._pause_or_fail(failed.failure, len(self._refusers), may_fail=others_agree)

    async def _count_failure(self, failure: Failure) -> None:
        self._failed_leases += 1
        await self._pause_or_fail(failure, self._failed_leases)

    async def _pause_or_fail(self, failure: Failure, tries: int, may_fail: bool = True) -> None:
        if self.is_over:
            return
        if tries < MAX_FAILED_LEASES or not may_fail:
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
