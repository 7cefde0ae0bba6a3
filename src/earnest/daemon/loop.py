"""The daemon's loop: poll the forge, take each issue's next action, and wait."""

import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import anyio
from anyio.abc import TaskGroup
from msgspec.structs import replace

from earnest.core.dependencies import resolve_dependencies
from earnest.core.events import Ended, Requested
from earnest.core.graph import cycle_in
from earnest.core.issue import Issue
from earnest.core.state import State
from earnest.core.summary import ACTIVE, CLOSED, Summary
from earnest.daemon.error_log import ErrorLog
from earnest.daemon.launcher import DaemonOptions, IssueLauncher, OpenContext
from earnest.daemon.notices import Notices
from earnest.daemon.policy import (
    Action,
    AskForPerson,
    Continue,
    ForgeSnapshot,
    Start,
    awaited,
    awaits_start,
    is_watched,
    next_action,
    unchecked_ending,
    unmet_ending,
)
from earnest.daemon.poll import is_reworded, poll_forge
from earnest.engine.context import RunContext
from earnest.engine.issues import read_issues
from earnest.engine.notifiers import tell
from earnest.engine.reconcile import outside_change
from earnest.engine.runner import Runner

_POLLING = "polling"


@dataclass(frozen=True)
class DaemonResult:
    """What `earnest daemon --once` did."""

    issues: list[Summary]
    """Those that were run, or found merged or closed."""
    had_errors: bool


@dataclass(frozen=True)
class _Poll:
    """How things stood at the start of one poll."""

    labelled: list[str]
    known: Mapping[str, Summary]
    tasks: TaskGroup
    waits: dict[str, list[str]] = field(default_factory=dict)
    """The issues that could not start, and those that each waits for."""

    def unclosed(self, issues: tuple[str, ...]) -> tuple[str, ...]:
        """Work that has begun does not wait for a closed parent: it is blocked, and a person is told."""
        return tuple(
            each for each in issues if each not in self.known or self.known[each].state not in CLOSED
        )


class Daemon:
    """Polls the forge, and acts on each issue as `daemon.policy` says."""

    def __init__(
        self, context: RunContext, runner: Runner, options: DaemonOptions, open_context: OpenContext
    ) -> None:
        """`context` is only for reading. Each round gets its own from `open_context`."""
        self._context, self._runner, self._options = context, runner, options
        self._launcher = IssueLauncher(runner, open_context, options.overrides)
        self._notices = Notices(context, options)
        self._errors = ErrorLog(context.notify)
        self._running: set[str] = set()
        self._acted_on: set[str] = set()
        """The issues acted on in this interval. One that fails at once would otherwise loop."""
        self._cleaned: set[str] = set()
        self._changed = anyio.Event()

    async def once(self) -> DaemonResult:
        """Does all that is due, and all that becomes due as a result."""
        async with anyio.create_task_group() as tasks:
            await self._poll(tasks)
            while self._running or self._changed.is_set():
                await self._changed.wait()
                await self._poll(tasks)
        moved = [summary for summary in await self._runner.summaries() if summary.id in self._acted_on]
        return DaemonResult(sorted(moved, key=lambda summary: summary.submitted_at), self._errors.any_error)

    async def serve(self, interval: float) -> None:
        """Until it is cancelled. The end of a round causes an extra poll, without delaying the next."""
        async with anyio.create_task_group() as tasks:
            while True:
                self._acted_on.clear()
                await self._poll(tasks)
                due = anyio.current_time() + interval
                while await self._changes_before(due):
                    await self._poll(tasks)

    async def _changes_before(self, deadline: float) -> bool:
        with anyio.CancelScope(deadline=deadline):
            await self._changed.wait()
        return anyio.current_time() < deadline

    async def _poll(self, tasks: TaskGroup) -> None:
        self._changed = anyio.Event()
        if self._errors.is_rate_limited:
            return
        with self._errors.catching(_POLLING):
            labelled = await self._context.trackers.project.find(self._options.label)
            known = {summary.id: summary for summary in await self._runner.summaries()}
            if self._errors.clear(_POLLING):
                self._errors.say(_POLLING, "works again")
            await self._process_all(_Poll(labelled, known, tasks))

    async def _process_all(self, poll: _Poll) -> None:
        closed = {issue for issue, summary in poll.known.items() if summary.state in CLOSED}
        for issue in sorted(closed - self._cleaned):
            with self._errors.catching(f"#{issue}"):
                await self._clean(issue)
        for issue in closed.intersection(poll.labelled):
            over = f"is {poll.known[issue].state}, and is run again only by `earnest run {issue} --force`"
            self._errors.say(f"#{issue}", over)
        self._cleaned = closed

        # Open pull requests come before new issues, and of those the one that has waited longest.
        by_age = sorted(poll.known.values(), key=lambda summary: summary.updated_at)
        watched = [summary.id for summary in by_age if is_watched(summary, self._options.label)]
        issues = [issue for issue in dict.fromkeys([*watched, *poll.labelled]) if issue not in closed]
        self._errors.forget_all_but({f"#{issue}" for issue in (*issues, *poll.labelled)})
        self._notices.forget_all_but(set(issues))
        for issue in issues:
            is_held = issue in self._running or (issue in poll.known and poll.known[issue].state in ACTIVE)
            if not is_held and not self._errors.is_rate_limited:
                with self._errors.catching(f"#{issue}"):
                    await self._process(issue, poll)
        while cycle := cycle_in(poll.waits):
            with self._errors.catching(f"#{cycle[0]}"):
                await self._notices.report_cycle(cycle)
            del poll.waits[cycle[0]]

    async def _clean(self, issue: str) -> None:
        if cleaning := await self._runner.clean(issue):
            kept = f"kept {cleaning.worktree}: {cleaning.kept_because}"
            self._errors.say(f"#{issue}", kept if cleaning.kept_because else f"removed {cleaning.worktree}")

    async def _process(self, issue: str, poll: _Poll) -> None:
        state = await self._runner.state(issue)
        news = await outside_change(self._context, state) if state else None
        if state and isinstance(news, Ended):
            if await self._runner.record(state, [news]):
                self._acted_on.add(issue)
                self._changed.set()
            return
        if state is None and not self._may_start(issue):
            return

        context = self._context.with_forge_of(state.job.overrides) if state else self._context
        seen = await poll_forge(context, state) if state else ForgeSnapshot()
        push = news if isinstance(news, Requested) else None
        if state and push:
            await self._notices.withdraw_pull(state, push)
            seen = replace(seen, requests=(push, *seen.requests))
        if state:
            parents = {parent: poll.known.get(parent) for parent in state.job.follows}
            seen = replace(seen, placed=resolve_dependencies(state.job, parents))
        if issue in poll.labelled and context is self._context:  # Else the label is on another issue.
            seen = replace(seen, labelled=True, issue=await self._text_to_start(issue, state))
        if action := next_action(state, seen, self._options.max_rounds, time.time()):
            await self._act(action, issue, state, poll)
        if state is None:
            return
        ending = unchecked_ending(state, push, action)
        if not ending and (ending := unmet_ending(state, seen, action)):
            await self._notices.report_on_draft(state, ending)
        if ending and await self._runner.record(state, [Ended(ending)]):
            self._acted_on.add(issue)
            [summary] = await self._runner.named([issue])
            await tell(self._context, summary)

    async def _text_to_start(self, issue: str, state: State | None) -> Issue | None:
        [text] = await read_issues(self._context, [issue], reconcile_first=False)
        if not awaits_start(state, is_reworded(text, state)):
            return None
        tracker, label = self._context.trackers.project, self._options.label
        # Without this, each fresh clone, as in CI, would pay for the issue and open a pull request again.
        if state is None and await tracker.has_commented_since_label(issue, "plan", label):
            self._errors.say(f"#{issue}", "was taken in another clone. Label it anew to start it here.")
            return None
        approved = await tracker.approved_by_label(text, label)
        if approved is None:
            await self._notices.refuse(issue)
        return approved

    async def _act(self, action: Action, issue: str, state: State | None, poll: _Poll) -> None:
        match action:
            case Start(text, flags) if self._is_unblocked(issue, text.depends_on, poll):
                self._launch(issue, partial(self._launcher.start, text, flags), poll.tasks)
            case Continue(requests, new_base) if state and self._is_unblocked(
                issue, poll.unclosed(state.job.after), poll
            ):
                job = replace(state.job, base=new_base or state.job.base)
                if await self._runner.record(state, requests):
                    self._launch(issue, partial(self._launcher.go_on, job), poll.tasks)
            case AskForPerson() if state:
                await self._notices.ask_for_person(state, action)

    def _may_start(self, issue: str) -> bool:
        has_room = len(self._running) < self._context.settings.run.concurrency
        return has_room and issue not in self._acted_on and issue not in self._launcher.set_aside

    def _is_unblocked(self, issue: str, parents: tuple[str, ...], poll: _Poll) -> bool:
        running = [parent for parent in parents if parent in self._running]
        if waits := running or awaited(parents, poll.known, poll.labelled):
            poll.waits[issue] = waits
            self._errors.say(f"#{issue}", f"waits for {', '.join(f'#{parent}' for parent in waits)}")
        return not waits and self._may_start(issue)

    def _launch(self, issue: str, work: Callable[[], Awaitable[None]], tasks: TaskGroup) -> None:
        async def run() -> None:
            with self._errors.catching(f"#{issue}"):
                await work()
                self._errors.clear(f"#{issue}")
            self._running.remove(issue)
            self._changed.set()

        self._running.add(issue)
        self._acted_on.add(issue)
        tasks.start_soon(run)
