"""One issue on this worker. Its steps run as they do locally, on a temporary copy of its journal."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio
from msgspec.structs import replace

from earnest.agents.roster import Roster
from earnest.config.phases import registry
from earnest.config.schema import Settings
from earnest.core.events import Called, Entry, Event, Failed, Started, Submitted
from earnest.core.failures import Failure
from earnest.core.job import Job
from earnest.core.phases import Phase
from earnest.core.record import digest
from earnest.core.state import State
from earnest.core.steps import Step, Wait
from earnest.engine.context import RunContext, open_context
from earnest.engine.notifiers import news_of, tell
from earnest.engine.preflight import may_deliver, require_servable, require_working_agents
from earnest.engine.push_check import require_push_access
from earnest.engine.steps import StepContext, perform
from earnest.errors import EarnestError
from earnest.fleet.commit_transfer import CommitTransfer
from earnest.fleet.connection import RPC_TIMEOUT, Fleet, settings_fingerprint
from earnest.fleet.messages import OWN_OPTIONS, AssignmentAccepted, EntriesAdded, Offer, StepRequest
from earnest.fleet.payloads import fits
from earnest.git.repository import Repository
from earnest.journal.journal import Journal, Listener
from earnest.journal.summaries import issue_lock
from earnest.system.locks import locked

_FINAL_SEND_SECONDS = 5
_TOO_LARGE = Failure(
    "store", "The step's result is too large for Temporal, even when compressed.\nIts log is on the worker."
)


@dataclass(frozen=True)
class Host:
    """What all of a worker's assignments share."""

    fleet: Fleet
    name: str
    repository: Repository
    settings: Callable[[], Settings]
    """Read again for each assignment, so that a `git pull` needs no restart."""
    notify: Callable[[str], None]
    listener: Listener
    _rosters: dict[str, Roster] = field(default_factory=dict)

    def roster(self, settings: Settings, afresh: bool) -> Roster:
        """Shared among assignments, so that one refused key does not fail issue after issue."""
        key = digest(settings.executors, settings.run.concurrency)
        if afresh or key not in self._rosters:
            self._rosters[key] = Roster(settings.executors, settings.run.concurrency)
        return self._rosters[key]


class WorkerUnavailable(EarnestError):
    """This worker's agents are unavailable, and another's may not be."""


class Assignment:
    """One issue while this worker has it."""

    def __init__(self, host: Host, offer: Offer, step_context: StepContext, entry_count: int) -> None:
        self._host, self._offer, self._step_context = host, offer, step_context
        self._transfer = CommitTransfer(step_context.run, step_context.state)
        self._entry_count = entry_count
        """How many entries both the workflow and this worker have."""
        self._unsent: list[Entry] = []
        self._has_unsent, self._sending = anyio.Event(), anyio.Lock()
        self._working, self._step = anyio.Lock(), anyio.CancelScope()
        self._released = anyio.Event()
        self._error: Exception | None = None
        step_context.history.journal.subscribe(self._on_entry)

    async def hold(self) -> None:
        """Returns when the issue has been released and its last step has stopped."""
        try:
            lost = not await self._transfer.fetch()
            await self._signal(
                "seated", AssignmentAccepted(self._offer.lease, self._host.name, self._entry_count, lost)
            )
            await self._released.wait()
        finally:
            self.release()
            with anyio.CancelScope(shield=True):
                async with self._working:
                    pass
        if self._error:
            raise self._error
        await self._transfer.clean_up()

    @property
    def is_released(self) -> bool:
        return self._released.is_set()

    def release(self) -> None:
        self._released.set()
        self._step.cancel()

    async def perform(self, request: StepRequest, is_connected: Callable[[], bool]) -> None:
        async with self._working:
            if not self.is_released:
                try:
                    with anyio.CancelScope() as self._step:
                        await self._perform(request, is_connected)
                except Exception as error:  # noqa: BLE001 (`hold` raises it)
                    self._error = error
                    self.release()

    async def _perform(self, request: StepRequest, is_connected: Callable[[], bool]) -> None:
        history = self._step_context.history
        for entry in request.new_entries:
            history.append(entry.event, entry.at)
        self._entry_count, self._unsent = self._entry_count + len(request.new_entries), []
        history.append(Started(request.step))
        await self._send()  # Before any effect, so that a successor knows what was cut short.
        if isinstance(request.step, Wait):
            return  # The workflow does the waiting.
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._send_as_it_goes)
                await self._perform_and_record(request.step, is_connected)
                tasks.cancel_scope.cancel()
            await self._send()
            if history.state.ending:
                run = self._step_context.run
                await tell(run, news_of(run, history.journal, history.issue))
        finally:
            with anyio.move_on_after(_FINAL_SEND_SECONDS, shield=True):
                await self._send()

    async def _perform_and_record(self, step: Step, is_connected: Callable[[], bool]) -> None:
        event = _sendable(await perform(self._step_context, step))
        with anyio.CancelScope(shield=True):
            if is_connected():
                # Saved first: the record must never name a commit that is still on its way.
                await self._transfer.save(
                    getattr(event, "revision", None) or self._step_context.state.branch.revision
                )
                self._step_context.history.append(event)

    def _on_entry(self, entry: Entry, _: State) -> None:
        self._unsent.append(entry)
        self._has_unsent.set()

    async def _send_as_it_goes(self) -> None:
        while True:
            await self._has_unsent.wait()
            self._has_unsent = anyio.Event()
            await self._send()

    async def _send(self) -> None:
        async with self._sending:
            if entries := tuple(self._unsent):
                await self._signal("noted", EntriesAdded(self._offer.lease, self._entry_count, entries))
                self._entry_count += len(entries)
                del self._unsent[: len(entries)]

    async def _signal(self, signal: str, message: AssignmentAccepted | EntriesAdded) -> None:
        """Outlasts a restart of the server, which an activity's result does not."""
        fleet = self._host.fleet
        while True:
            try:
                with fleet.explained():
                    return await fleet.handle(self._offer.issue).signal(
                        signal, message, rpc_timeout=RPC_TIMEOUT
                    )
            except EarnestError as error:
                if error.kind != "outage":
                    raise
                self._step_context.run.notify_once(error.cause)
            await anyio.sleep(1)


@asynccontextmanager
async def open_assignment(host: Host, offer: Offer) -> AsyncIterator[Assignment]:
    settings = host.settings()
    if settings_fingerprint(settings) != offer.agreement:
        raise EarnestError(
            f"The worker {host.name} has other checks, setup or phases than the submitter.",
            f"Push earnest.toml, and pull it in the worker's clone, {host.repository.root}.",
        )
    async with locked(issue_lock(host.repository.state_dir, offer.issue), "worker"):
        # Read after locking: the previous assignment may still have been sending events.
        entries = await host.fleet.entries(offer.issue)
        with TemporaryDirectory(prefix="earnest-") as scratch, Journal(Path(scratch)) as journal:
            history = journal.history(offer.issue)
            for entry in entries:
                history.append(_for_this_worker(entry.event, settings), entry.at)
            journal.subscribe(host.listener)
            settings = replace(settings, run=history.state.job.options)
            async with open_context(host.repository, settings, host.notify) as context:
                context.roster = host.roster(settings, afresh=offer.last_resort)
                await _require_able(context, history.state, offer.last_resort)
                yield Assignment(host, offer, StepContext(context, history), len(entries))


async def _require_able(context: RunContext, state: State, last_resort: bool) -> None:
    """What this worker could not finish, it leaves to another before any call is paid."""
    job, route = state.job, state.progress.route
    if job.issue.uses_remote:
        await context.forge()
    roles = require_servable(context.roster, job, route.phases if route else ())
    await require_working_agents(context)
    # Once there are commits, they may be on this worker alone, so it must not hand the issue on.
    revision = state.branch.revision
    if may_deliver(job) and (revision is None or revision.head == revision.base):
        await require_push_access(context, "HEAD")
    for role in () if last_resort else roles:
        try:
            await context.roster.available(role)
        except EarnestError as error:
            raise WorkerUnavailable(error.cause, "Other workers are asked first.", kind=error.kind) from error


def _sendable(event: Event) -> Event:
    """The server would refuse it on every worker in turn, and each would pay for the call again."""
    if fits(event):
        return event
    if isinstance(event, Called):
        spent = (event.usage, event.seconds, event.revision)
        return Failed(_TOO_LARGE, event.phase, event.executor, False, *spent)
    return Failed(_TOO_LARGE)


def _for_this_worker(event: Event, settings: Settings) -> Event:
    return replace(event, job=_own_job(event.job, settings)) if isinstance(event, Submitted) else event


def _own_job(job: Job, settings: Settings) -> Job:
    """A submitter chooses what is done. It does not choose this machine's programs, files or sandbox."""
    ours = {phase.name: phase for phase in registry(settings).phases}

    def own_phase(phase: Phase) -> Phase:
        own = ours.get(phase.name) or Phase(phase.name, phase.stage, phase.role, phase.result)
        return replace(phase, prompt=own.prompt, harness_prompts=own.harness_prompts, mcp=own.mcp)

    options = replace(job.options, **{name: getattr(settings.run, name) for name in OWN_OPTIONS})
    return replace(job, options=options, phases=tuple(map(own_phase, job.phases)), checks=None)
