"""One issue's stay on this worker. Its steps run as they do locally, on a scratch copy of the record."""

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
from earnest.engine.context import Engine, open_engine
from earnest.engine.local_runner import require_servable
from earnest.engine.steps import Turn, perform
from earnest.errors import EarnestError
from earnest.fleet.commit_transfer import Luggage
from earnest.fleet.connection import PATIENCE, Fleet, agreement
from earnest.fleet.messages import OWN_OPTIONS, Noted, Offer, Order, Seated
from earnest.fleet.payloads import fits
from earnest.git.repository import Repository
from earnest.journal.journal import Journal, Listener
from earnest.journal.summaries import issue_lock
from earnest.system.locks import locked

_LAST_WORDS = 5
_TOO_LARGE = Failure(
    "store", "The step's result is too large for Temporal, even when compressed.\nIts log is on the worker."
)


@dataclass(frozen=True)
class Host:
    """The worker, as its seats need it."""

    fleet: Fleet
    name: str
    repository: Repository
    settings: Callable[[], Settings]
    """Read anew for each stay, so that a `git pull` needs no restart."""
    notify: Callable[[str], None]
    listener: Listener
    _rosters: dict[str, Roster] = field(default_factory=dict)

    def roster(self, settings: Settings, afresh: bool) -> Roster:
        """Shared among stays, so that one refused key does not fail issue after issue."""
        key = digest(settings.executors, settings.run.concurrency)
        if afresh or key not in self._rosters:
            self._rosters[key] = Roster(settings.executors, settings.run.concurrency)
        return self._rosters[key]


class Reluctance(EarnestError):
    """This worker's agents are out, and another's may not be."""


class Seat:
    def __init__(self, host: Host, offer: Offer, turn: Turn, has: int) -> None:
        self._host, self._offer, self._turn = host, offer, turn
        self._luggage = Luggage(turn.engine, turn.state)
        self._has = has
        """How many entries both the workflow and this seat have."""
        self._unsent: list[Entry] = []
        self._news, self._sending = anyio.Event(), anyio.Lock()
        self._working, self._step = anyio.Lock(), anyio.CancelScope()
        self._vacated = anyio.Event()
        self._trouble: Exception | None = None
        turn.history.journal.subscribe(self._heard)

    async def occupy(self) -> None:
        """Returns when the seat has been vacated and its last step has wound down."""
        try:
            lost = not await self._luggage.collect()
            await self._tell("seated", Seated(self._offer.tenure, self._host.name, self._has, lost))
            await self._vacated.wait()
        finally:
            self.vacate()
            with anyio.CancelScope(shield=True):
                async with self._working:
                    pass
        if self._trouble:
            raise self._trouble
        await self._luggage.tidy()

    @property
    def is_vacated(self) -> bool:
        return self._vacated.is_set()

    def vacate(self) -> None:
        self._vacated.set()
        self._step.cancel()

    async def perform(self, order: Order, in_touch: Callable[[], bool]) -> None:
        async with self._working:
            if not self.is_vacated:
                try:
                    with anyio.CancelScope() as self._step:
                        await self._perform(order, in_touch)
                except Exception as error:  # noqa: BLE001 (`occupy` raises it)
                    self._trouble = error
                    self.vacate()

    async def _perform(self, order: Order, in_touch: Callable[[], bool]) -> None:
        history = self._turn.history
        for entry in order.news:
            history.append(entry.event, entry.at)
        self._has, self._unsent = self._has + len(order.news), []
        history.append(Started(order.step))
        await self._send()  # Before any effect, so that a successor knows what was cut short.
        if isinstance(order.step, Wait):
            return  # The workflow does the waiting.
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._send_as_it_goes)
                await self._take(order.step, in_touch)
                tasks.cancel_scope.cancel()
            await self._send()
        finally:
            with anyio.move_on_after(_LAST_WORDS, shield=True):
                await self._send()

    async def _take(self, step: Step, in_touch: Callable[[], bool]) -> None:
        event = _sendable(await perform(self._turn, step))
        with anyio.CancelScope(shield=True):
            if in_touch():
                # Saved first: the record must never name a commit that is still on its way.
                await self._luggage.save(getattr(event, "revision", None) or self._turn.state.revision)
                self._turn.history.append(event)

    def _heard(self, entry: Entry, _: State) -> None:
        self._unsent.append(entry)
        self._news.set()

    async def _send_as_it_goes(self) -> None:
        while True:
            await self._news.wait()
            self._news = anyio.Event()
            await self._send()

    async def _send(self) -> None:
        async with self._sending:
            if entries := tuple(self._unsent):
                await self._tell("noted", Noted(self._offer.tenure, self._has, entries))
                self._has += len(entries)
                del self._unsent[: len(entries)]

    async def _tell(self, signal: str, message: Seated | Noted) -> None:
        """Outlasts a restart of the server, which an activity's result does not."""
        fleet = self._host.fleet
        while True:
            try:
                with fleet.explained():
                    return await fleet.handle(self._offer.issue).signal(signal, message, rpc_timeout=PATIENCE)
            except EarnestError as error:
                if error.kind != "outage":
                    raise
                self._turn.engine.say_once(error.cause)
            await anyio.sleep(1)


@asynccontextmanager
async def open_seat(host: Host, offer: Offer) -> AsyncIterator[Seat]:
    settings = host.settings()
    if agreement(settings) != offer.agreement:
        raise EarnestError(
            f"The worker {host.name} has other checks, setup or phases than the submitter.",
            f"Push earnest.toml, and pull it in the worker's clone, {host.repository.root}.",
        )
    async with locked(issue_lock(host.repository.state_dir, offer.issue), "worker"):
        entries = await host.fleet.entries(offer.issue)  # Only now: an earlier stay may have had last words.
        with TemporaryDirectory(prefix="earnest-") as scratch, Journal(Path(scratch)) as journal:
            history = journal.history(offer.issue)
            for entry in entries:
                history.append(_for_this_worker(entry.event, settings), entry.at)
            journal.subscribe(host.listener)
            settings = replace(settings, run=history.state.job.options)
            async with open_engine(host.repository, settings, host.notify) as engine:
                engine.roster = host.roster(settings, afresh=offer.insisting)
                await _require_able(engine, history.state, offer.insisting)
                yield Seat(host, offer, Turn(engine, history), len(entries))


async def _require_able(engine: Engine, state: State, insisting: bool) -> None:
    """What this worker could not finish, it leaves to another before any call is paid."""
    job, route = state.job, state.progress.route
    if job.issue.on_forge:
        await engine.forge()
    roles = require_servable(engine, job, route.phases if route else ())
    for role in () if insisting else roles:
        try:
            await engine.roster.available(role)
        except EarnestError as error:
            raise Reluctance(error.cause, "Other workers are asked first.", kind=error.kind) from error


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
    return replace(job, options=options, phases=tuple(map(own_phase, job.phases)))
