"""The daemon's loop: look at the forge, make each issue's next move, and wait."""

import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial

import anyio
from anyio.abc import TaskGroup
from msgspec.structs import replace

from earnest.core.dependencies import placement
from earnest.core.events import Ended, Requested
from earnest.core.issue import Issue
from earnest.core.state import State
from earnest.core.summary import ACTIVE, CLOSED, Summary
from earnest.daemon.error_log import Troubles
from earnest.daemon.launcher import Charter, OpenEngine, Rounds
from earnest.daemon.notices import Notices
from earnest.daemon.policy import (
    GoOn,
    Move,
    Sighting,
    Start,
    Tell,
    awaited,
    awaits_start,
    is_tended,
    next_move,
)
from earnest.daemon.poll import is_reworded, sight_pull
from earnest.engine.context import Engine
from earnest.engine.issues import read_issues
from earnest.engine.reconcile import news_of
from earnest.engine.runner import Runner

_POLLING = "polling"


@dataclass(frozen=True)
class Outcome:
    issues: list[Summary]
    """Those that were run, or found merged or closed."""
    had_errors: bool


@dataclass(frozen=True)
class _Look:
    """How things stood at the start of one look."""

    labelled: list[str]
    known: Mapping[str, Summary]
    tasks: TaskGroup

    def unclosed(self, issues: tuple[str, ...]) -> tuple[str, ...]:
        """Work that has begun does not wait for a closed parent: it is blocked, and a person is told."""
        return tuple(
            each for each in issues if each not in self.known or self.known[each].state not in CLOSED
        )


class Daemon:
    def __init__(self, engine: Engine, runner: Runner, charter: Charter, open_engine: OpenEngine) -> None:
        """`engine` only looks. Each round gets its own from `open_engine`."""
        self._engine, self._runner, self._charter = engine, runner, charter
        self._rounds = Rounds(runner, open_engine, charter.overrides)
        self._notices = Notices(engine, charter)
        self._troubles = Troubles(engine.notify)
        self._running: set[str] = set()
        self._moved: set[str] = set()
        """Once an interval is enough for an issue: one that fails at once would otherwise spin."""
        self._swept: set[str] = set()
        self._changed = anyio.Event()

    async def once(self) -> Outcome:
        """Does all that is due, and what falls due through that."""
        async with anyio.create_task_group() as tasks:
            await self._look(tasks)
            while self._running or self._changed.is_set():
                await self._changed.wait()
                await self._look(tasks)
        moved = [summary for summary in await self._runner.summaries() if summary.id in self._moved]
        return Outcome(sorted(moved, key=lambda summary: summary.submitted_at), self._troubles.any_error)

    async def serve(self, interval: float) -> None:
        """Until it is cancelled. The end of a round adds a look, and does not put off the next."""
        async with anyio.create_task_group() as tasks:
            while True:
                self._moved.clear()
                await self._look(tasks)
                due = anyio.current_time() + interval
                while await self._changes_before(due):
                    await self._look(tasks)

    async def _changes_before(self, deadline: float) -> bool:
        with anyio.CancelScope(deadline=deadline):
            await self._changed.wait()
        return anyio.current_time() < deadline

    async def _look(self, tasks: TaskGroup) -> None:
        self._changed = anyio.Event()
        if self._troubles.is_rate_limited:
            return
        with self._troubles.surviving(_POLLING):
            numbers = await (await self._engine.forge()).find_issues(self._charter.label)
            known = {summary.id: summary for summary in await self._runner.summaries()}
            if self._troubles.clear(_POLLING):
                self._troubles.say(_POLLING, "works again")
            await self._tend_all(_Look([*map(str, numbers)], known, tasks))

    async def _tend_all(self, look: _Look) -> None:
        closed = {issue for issue, summary in look.known.items() if summary.state in CLOSED}
        for issue in sorted(closed - self._swept):
            with self._troubles.surviving(f"#{issue}"):
                await self._sweep(issue)
        for issue in closed.intersection(look.labelled):
            over = f"is {look.known[issue].state}, and is run again only by `earnest run {issue} --force`"
            self._troubles.say(f"#{issue}", over)
        self._swept = closed

        # Open pull requests come before new issues, and of those the one that has waited longest.
        by_age = sorted(look.known.values(), key=lambda summary: summary.updated_at)
        tended = [summary.id for summary in by_age if is_tended(summary, self._charter.label)]
        issues = [issue for issue in dict.fromkeys([*tended, *look.labelled]) if issue not in closed]
        self._troubles.forget_all_but({f"#{issue}" for issue in (*issues, *look.labelled)})
        self._notices.forget_all_but(set(issues))
        for issue in issues:
            is_held = issue in self._running or (issue in look.known and look.known[issue].state in ACTIVE)
            if not is_held and not self._troubles.is_rate_limited:
                with self._troubles.surviving(f"#{issue}"):
                    await self._tend(issue, look)

    async def _sweep(self, issue: str) -> None:
        if cleaning := await self._runner.clean(issue):
            kept = f"kept {cleaning.worktree}: {cleaning.kept_because}"
            self._troubles.say(f"#{issue}", kept if cleaning.kept_because else f"removed {cleaning.worktree}")

    async def _tend(self, issue: str, look: _Look) -> None:
        state = await self._runner.state(issue)
        news = await news_of(self._engine, state) if state else None
        if state and isinstance(news, Ended):
            if await self._runner.record(state, [news]):
                self._moved.add(issue)
                self._changed.set()
            return
        if state is None and not self._may_start(issue):
            return

        seen = await sight_pull(self._engine, state) if state else Sighting()
        if isinstance(news, Requested):
            seen = replace(seen, requests=(news, *seen.requests))
        if state:
            parents = {parent: look.known.get(parent) for parent in state.job.follows}
            seen = replace(seen, placed=placement(state.job, parents))
        if issue in look.labelled:
            seen = replace(seen, labelled=True, issue=await self._text_to_start(issue, state))
        if move := next_move(state, seen, self._charter.max_rounds, time.time()):
            await self._make(move, issue, state, look)

    async def _text_to_start(self, issue: str, state: State | None) -> Issue | None:
        [text] = await read_issues(self._engine, [issue], look_back=False)
        if not awaits_start(state, is_reworded(text, state)):
            return None
        forge, label = await self._engine.forge(), self._charter.label
        # Without this, each fresh clone, as in CI, would pay for the issue and open a pull request again.
        if state is None and await forge.has_commented_since_label(int(issue), "plan", label):
            self._troubles.say(f"#{issue}", "was taken in another clone. Label it anew to start it here.")
            return None
        vouched = await forge.vouched(text, label)
        if vouched is None:
            await self._notices.refuse(issue)
        return vouched

    async def _make(self, move: Move, issue: str, state: State | None, look: _Look) -> None:
        match move:
            case Start(text, flags) if self._has_turn(issue, text.depends_on, look):
                self._launch(issue, partial(self._rounds.start, text, flags), look.tasks)
            case GoOn(requests, new_base) if state and self._has_turn(
                issue, look.unclosed(state.job.after), look
            ):
                job = replace(state.job, base=new_base or state.job.base)
                if await self._runner.record(state, requests):
                    self._launch(issue, partial(self._rounds.go_on, job), look.tasks)
            case Tell() if state:
                await self._notices.ask_for_person(state, move)

    def _may_start(self, issue: str) -> bool:
        has_room = len(self._running) < self._engine.settings.run.concurrency
        return has_room and issue not in self._moved and issue not in self._rounds.set_aside

    def _has_turn(self, issue: str, parents: tuple[str, ...], look: _Look) -> bool:
        just_moved = [parent for parent in parents if parent in self._running]
        if waits := just_moved or awaited(parents, look.known, look.labelled):
            self._troubles.say(f"#{issue}", f"waits for {', '.join(f'#{parent}' for parent in waits)}")
        return not waits and self._may_start(issue)

    def _launch(self, issue: str, work: Callable[[], Awaitable[None]], tasks: TaskGroup) -> None:
        async def run() -> None:
            with self._troubles.surviving(f"#{issue}"):
                await work()
                self._troubles.clear(f"#{issue}")
            self._running.remove(issue)
            self._changed.set()

        self._running.add(issue)
        self._moved.add(issue)
        tasks.start_soon(run)
