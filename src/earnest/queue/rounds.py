"""Takes the items through the shards, round after round."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import cast

import anyio

from earnest.core.steps import Ending
from earnest.engine.agent_retry import RetryingCaller
from earnest.engine.bases import Base
from earnest.engine.context import RunContext
from earnest.engine.scheduler import schedule
from earnest.errors import EarnestError, first_cause
from earnest.queue.branch import QueueBranch
from earnest.queue.job import QueueJob, QueueTask
from earnest.queue.ledger import Ledger
from earnest.queue.model import QueueAttempt, another_round, round_graph
from earnest.queue.shards import Shard, Shards
from earnest.queue.workers import predicate_of, work_of
from earnest.system.public_text import publishable
from earnest.system.redaction import redact
from earnest.text.markdown_escaping import without_closing_keywords
from earnest.text.terminal import printable

_LONGEST_NOTE = 2000
_CHECKED_PER_LINE = 100


@dataclass(frozen=True)
class _AttemptResult:
    note: str
    done: bool = False


class QueueRun:
    """One run of a queue over its pending items."""

    def __init__(
        self, context: RunContext, base: Base, job: QueueJob, branch: QueueBranch, items: Sequence[str]
    ) -> None:
        self._job, self._branch, self._items = job, branch, items
        self.caller, self.ledger = (
            RetryingCaller(context),
            Ledger(job.ledger or branch.folder / "ledger.jsonl"),
        )
        self._work, self._why_not_done = (
            work_of(context, base, job, self.caller),
            predicate_of(context, job),
        )
        self._shards = Shards(context, base, job.name)
        self.number = 0
        self.pending: set[str] = set()
        self.done: set[str] = set()
        """By this run."""
        self.problems: dict[str, str] = {}
        """Why each item's last try did not count."""
        self._conflicted: set[str] = set()

    async def run(self, start: str) -> None:
        """An `EarnestError` means that no item was begun."""
        await self._shards.remove()
        try:
            self.pending = set(
                await self._check_items(self._items, start, "Looking for what is done already")
            )
            self.problems = self.ledger.open()
            await self._branch.open(start)
            for item in set(self._items) - self.pending:
                await self._branch.release(item)
            await self._rounds()
        finally:
            with anyio.CancelScope(shield=True):
                await self._shards.remove()

    async def _check_items(self, items: Sequence[str], commit: str, news: str) -> dict[str, str]:
        """Why each item that is not done at the commit is not."""
        places, problems = {item: place for place, item in enumerate(items)}, {}

        async def check_item(item: str) -> None:
            if places[item] % _CHECKED_PER_LINE == 0:
                self._job.say(f"{news}: {places[item] + 1} of {len(items)}")
            async with self._shards.lease(commit) as shard:
                await shard.show(commit)
                if problem := await self._why_not_done(QueueTask(item, shard.folder, self.number)):
                    problems[item] = problem

        await schedule(dict.fromkeys(items, ()), self._job.shards, check_item)
        return problems

    async def _rounds(self) -> None:
        progressed = True
        while self._may_continue(progressed):
            self.number += 1
            self._job.say(f"Round {self.number}: {len(self.pending)} of {len(self._items)} to do")
            pending = [item for item in self._items if item in self.pending]
            await schedule(round_graph(pending, self._conflicted), self._job.shards, self._take)
            progressed = len(self.pending) < len(pending)
            if self.done and not (self._may_continue(progressed) or self.caller.stopped):
                await self._recheck_done()

    def _may_continue(self, progressed: bool) -> bool:
        may = another_round(self.number, self._job.max_rounds, progressed)
        return may and bool(self.pending) and not self.caller.stopped

    async def _recheck_done(self) -> None:
        """Later items may have undone one, or it may rest on what an agent put among the files of setup."""
        try:
            head = await self._branch.head()
            await self._shards.remove()
            finished = [item for item in self._items if item not in self.pending]
            for item, problem in (
                await self._check_items(finished, head, "Judging the items together")
            ).items():
                note = f"It passed in its shard, but not in a fresh checkout of all items' work. {problem}"
                self._record(item, _AttemptResult(note), time.monotonic())
        except* EarnestError as errors:
            self._stop(cast(EarnestError, first_cause(errors)))

    async def _take(self, item: str) -> None:
        if self.caller.stopped:
            return
        try:
            started, start = time.monotonic(), await self._branch.head()
            async with self._shards.lease(start) as shard:
                task = QueueTask(item, shard.folder, self.number, self.problems.get(item))
                outcome = await self._left_by_a_kill(task, shard) or await self._try(task, shard, start)
            if outcome:
                # A signal must not come between the branch and the ledger.
                with anyio.CancelScope(shield=True):
                    self._record(item, await self._landed(item, outcome), started)
                    await self._branch.release(item)
        except EarnestError as error:
            self._stop(error)

    def _stop(self, error: EarnestError) -> None:
        self.caller.stop(Ending("failed", error.kind, str(error)))

    async def _left_by_a_kill(self, task: QueueTask, shard: Shard) -> _AttemptResult | None:
        held = self._branch.held(task.item)
        if held is None:
            return None
        outcome = await self._judge(task, shard, held, "Finished by a run that was cut short.")
        return outcome if outcome.done else None

    async def _try(self, task: QueueTask, shard: Shard, start: str) -> _AttemptResult | None:
        """None if the queue stopped before the item had a fair try."""
        await shard.show(start)
        worked = await self._work(task, partial(shard.show, start))
        if worked is None:
            return None
        if not worked.usable:
            return _AttemptResult(worked.summary)
        message = publishable(
            without_closing_keywords(printable(f"{self._job.title(task.item)}\n\n{worked.summary}"))
        )
        with anyio.CancelScope(shield=True):
            try:
                await shard.reclaim()
                commit = await shard.worktree.commit_files(message.strip(), start)
            except EarnestError as error:
                return _AttemptResult(f"Its files cannot be committed. {error}")
            await (
                self._branch.release(task.item) if commit == start else self._branch.hold(task.item, commit)
            )
        return await self._judge(task, shard, commit, worked.summary)

    async def _judge(self, task: QueueTask, shard: Shard, commit: str, summary: str) -> _AttemptResult:
        await shard.show(commit)
        problem = await self._why_not_done(task)
        return (
            _AttemptResult(summary, done=True) if problem is None else _AttemptResult(f"{problem}\n{summary}")
        )

    async def _landed(self, item: str, outcome: _AttemptResult) -> _AttemptResult:
        commit = self._branch.held(item)
        if outcome.done and commit and (conflicts := await self._branch.land(commit)):
            self._conflicted.add(item)
            return _AttemptResult(f"It conflicts with items that finished first, in {', '.join(conflicts)}.")
        return outcome

    def _record(self, item: str, outcome: _AttemptResult, started: float) -> None:
        note = redact(printable(outcome.note)).strip()[:_LONGEST_NOTE]
        if outcome.done:
            self.pending.remove(item)
            self.done.add(item)
            self._job.say(f"{item}: done, {len(self.pending)} to go")
        else:
            self.pending.add(item)
            self.done.discard(item)
            self.problems[item] = note
            self._job.say(f"{item}: not done: {note.splitlines()[0]}")
        took, now = round((time.monotonic() - started) * 1000), round(time.time() * 1000)
        attempt = QueueAttempt(
            item, self.number, "done" if outcome.done else "failed", took, now, note or None
        )
        self.ledger.append(attempt)
        self._job.on_attempt(attempt)
