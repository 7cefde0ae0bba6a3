"""A worker: it runs workflow code for any issue, and the steps of the issues that are assigned to it."""

import math
import os
import secrets
import time
from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import Any

import anyio
from temporalio import activity
from temporalio.worker import Worker

from earnest.core.failures import Failure
from earnest.engine.context import launcher_for
from earnest.errors import EarnestError, first_cause
from earnest.fleet.assignment import Assignment, Host, WorkerUnavailable, open_assignment
from earnest.fleet.connection import mismatch_among
from earnest.fleet.messages import HOLD, PERFORM, SWEEP, VACATE, Offer, StepRequest, WorkerFailure
from earnest.fleet.private_refs import PrivateRefs
from earnest.fleet.workflow import IssueWorkflow
from earnest.git.remote import Remote
from earnest.git.repository import Repository
from earnest.system.files import write_atomically
from earnest.system.redaction import redact

_BEATS = 5
"""Heartbeats to send within one heartbeat timeout."""
_ANY_TIME = timedelta(days=365)


def worker_name(repository: Repository) -> str:
    """It belongs to the clone, as the worktrees do, so it outlasts a restart."""
    file = repository.state_dir / "worker"
    if not file.exists():
        write_atomically(file, secrets.token_hex(3))
    return f"{os.uname().nodename}-{file.read_text().strip()}"


class Heartbeat:
    """An activity's heartbeats. A worker that has missed them, as when it was frozen, has been replaced."""

    def __init__(self) -> None:
        timeout = activity.info().heartbeat_timeout
        assert timeout
        self.timeout, self._last = timeout.total_seconds(), time.time()

    def is_connected(self) -> bool:
        return time.time() - self._last < self.timeout  # The wall clock, which goes on during a suspend.

    async def during(self, work: Callable[[], Awaitable[None]]) -> None:
        """`work` gets a task of its own, since Temporal's cancellation would go through anyio's shields."""
        async with anyio.create_task_group() as tasks:

            async def work_then_stop() -> None:
                await work()
                tasks.cancel_scope.cancel()

            tasks.start_soon(work_then_stop)
            while self.is_connected():
                self._last = time.time()
                activity.heartbeat()
                await anyio.sleep(self.timeout / _BEATS)
            tasks.cancel_scope.cancel()


class FleetWorker:
    """The process behind `earnest worker`."""

    def __init__(self, host: Host) -> None:
        self._host, self._settings = host, host.settings()
        self._remote = Remote(host.repository.git, self._settings.forge.branch_remote)
        self._slots = anyio.Semaphore(self._settings.run.concurrency)
        self._assignments: dict[str, Assignment] = {}
        self._lease_scopes: dict[str, anyio.CancelScope] = {}
        """By issue."""
        self._draining = anyio.Event()

    def drain(self) -> None:
        """Lets each step finish, then hands its issue on."""
        self._draining.set()

    def stop(self) -> None:
        """Cuts the steps short too."""
        self.drain()
        for scope in self._lease_scopes.values():
            scope.cancel()

    async def check(self) -> None:
        """Refuses to start where every issue would fail, and ends the agents that a killed worker left."""
        await self._remote.heads("HEAD")
        launcher = launcher_for(self._host.repository, self._settings)
        if warning := launcher.protection():
            self._host.notify(warning)
        await launcher.end_orphans()
        if mismatch := mismatch_among(await self._host.fleet.workers(), but=self._host.name):
            self._host.notify(str(mismatch))

    async def serve(self) -> None:
        """Returns when it has drained."""
        names, slots = self._host.fleet.names, self._settings.run.concurrency
        common = self._polling(
            names.workflows,
            [self.sweep],
            workflows=[IssueWorkflow],
            sticky_queue_schedule_to_start_timeout=timedelta(seconds=3),
        )
        of_a_lease = [self.hold, self.perform, self.vacate]
        own = self._polling(names.worker(self._host.name), of_a_lease, max_concurrent_activities=100 * slots)
        offers = self._polling(names.any_worker, [self.hold], max_concurrent_activities=slots)
        try:
            async with common, own:
                async with offers:
                    self._host.notify(f"{self._host.name} takes {slots} at a time from {names.repository}.")
                    await self._draining.wait()
                while self._lease_scopes:
                    await anyio.sleep(0.1)
        except RuntimeError as error:
            raise EarnestError(
                redact(f"Temporal no longer lets this worker poll: {error.__cause__ or error}"),
                "Check the namespace and this worker's key or certificate, and start it again.",
            ) from error

    def _polling(self, queue: str, activities: list[Any], **more: Any) -> Worker:
        return Worker(
            self._host.fleet.client,
            task_queue=queue,
            activities=activities,
            graceful_shutdown_timeout=_ANY_TIME,
            max_heartbeat_throttle_interval=timedelta(seconds=1),
            # Each waiting poll of a frozen worker takes a task, which then has to time out.
            max_concurrent_activity_task_polls=1,
            max_concurrent_workflow_task_polls=2,
            **more,
        )

    @activity.defn(name=HOLD)
    async def hold(self, offer: Offer) -> WorkerFailure | None:
        if earlier := self._lease_scopes.get(offer.issue):
            earlier.cancel()
        elif offer.returning and not self._slots.value:
            return None
        if self._draining.is_set():
            return None
        self._lease_scopes[offer.issue] = scope = anyio.CancelScope()
        heartbeat = Heartbeat()
        try:
            await heartbeat.during(lambda: self._run_lease(offer, scope, heartbeat.timeout))
        except Exception as error:  # noqa: BLE001 (the workflow records it)
            cause = first_cause(error)
            failure = _failure(cause)
            self._host.notify(f"#{offer.issue} {failure.message}")
            workers = len(await self._host.fleet.workers())
            return WorkerFailure(failure, self._host.name, workers, isinstance(cause, WorkerUnavailable))
        finally:
            if self._lease_scopes.get(offer.issue) is scope:
                del self._lease_scopes[offer.issue]
        return None

    async def _run_lease(self, offer: Offer, scope: anyio.CancelScope, timeout: float) -> None:
        # Returning issues can fill every slot. An offer must not wait here while other workers are idle.
        scope.deadline = anyio.current_time() + timeout
        with scope:
            async with self._slots:
                scope.deadline = math.inf
                async with open_assignment(self._host, offer) as assignment:
                    self._assignments[offer.lease] = assignment
                    try:
                        await assignment.hold()
                    finally:
                        del self._assignments[offer.lease]

    @activity.defn(name=PERFORM)
    async def perform(self, request: StepRequest) -> bool:
        """False if the issue must go elsewhere for its next step."""
        assignment, heartbeat = self._assignments.get(request.lease), Heartbeat()
        if assignment is None or self._draining.is_set():
            return False
        await heartbeat.during(lambda: assignment.perform(request, heartbeat.is_connected))
        return heartbeat.is_connected() and not assignment.is_released

    @activity.defn(name=VACATE)
    async def vacate(self, lease: str) -> None:
        if assignment := self._assignments.get(lease):
            assignment.release()

    @activity.defn(name=SWEEP)
    async def sweep(self, issue: str) -> None:
        try:
            await PrivateRefs(self._remote, issue).remove()
        except EarnestError as error:
            raise EarnestError(redact(str(error))) from None


def _failure(error: BaseException) -> Failure:
    if isinstance(error, EarnestError):
        return Failure(error.kind, redact(str(error)))
    return Failure("store" if isinstance(error, OSError) else "internal", redact(f"A worker met {error!r}."))
