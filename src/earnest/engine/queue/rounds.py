"""Takes the items through the shards, round after round."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import anyio

from earnest.core.errors import EarnestError
from earnest.core.events import Failed
from earnest.core.inert import printable, without_closing
from earnest.core.queue import QueueAttempt, QueueStop, another_round, round_graph
from earnest.core.state import Attempts
from earnest.engine.queue.branch import QueueBranch
from earnest.engine.queue.job import Predicate, Progress, QueueJob, QueueTask, Work, Worked
from earnest.engine.queue.ledger import Ledger
from earnest.engine.queue.patience import Patience
from earnest.engine.queue.shards import Shard, Shards
from earnest.engine.scheduler import schedule
from earnest.system.redaction import redact

_LONGEST_NOTE = 2000
_SURVEYED_PER_LINE = 100


@dataclass(frozen=True)
class _Outcome:
    note: str
    done: bool = False


@dataclass
class Rounds:
    job: QueueJob
    work: Work
    why_not_done: Predicate
    branch: QueueBranch
    shards: Shards
    ledger: Ledger
    patience: Patience
    progress: Progress
    problems: dict[str, str] = field(default_factory=dict)
    """Why each item's last try did not count."""
    skipped: set[str] = field(default_factory=set)
    done: set[str] = field(default_factory=set)
    number: int = 0
    _wanted: int = 0
    _conflicted: set[str] = field(default_factory=set)

    def pending(self, items: Sequence[str]) -> list[str]:
        return [item for item in items if item not in self.skipped and item not in self.done]

    async def survey(self, items: Sequence[str], start: str) -> None:
        """Finds what is done already, and a predicate that cannot run, before anything is paid for."""
        places = {item: place for place, item in enumerate(items)}

        async def look_at(item: str) -> None:
            if places[item] % _SURVEYED_PER_LINE == 0:
                self.progress.say(f"Looking for what is done already: {places[item] + 1} of {len(items)}")
            async with self.shards.lease(start) as shard:
                await shard.show(start)
                if await self.why_not_done(QueueTask(item, shard.folder)) is None:
                    self.skipped.add(item)

        await schedule(dict.fromkeys(items, ()), self.job.shards, look_at)
        self._wanted = len(items) - len(self.skipped)

    async def run(self, items: Sequence[str]) -> None:
        for item in self.skipped:
            await self.branch.let_go(item)
        progressed = True
        while (
            (pending := self.pending(items))
            and another_round(self.number, self.job.max_rounds, progressed)
            and not self.patience.stopped
        ):
            self.number += 1
            self.progress.say(f"Round {self.number}: {len(pending)} of {len(items)} to do")
            before = len(self.done)
            await schedule(round_graph(pending, self._conflicted), self.job.shards, self._take)
            progressed = len(self.done) > before

    async def _take(self, item: str) -> None:
        if self.patience.stopped:
            return
        try:
            started, start = time.monotonic(), await self.branch.head()
            async with self.shards.lease(start) as shard:
                task = QueueTask(item, shard.folder, self.number, self.problems.get(item))
                outcome = await self._left_by_a_kill(task, shard) or await self._try(task, shard, start)
            if outcome:
                # A signal must not come between the branch and the ledger.
                with anyio.CancelScope(shield=True):
                    await self._conclude(item, outcome, started)
        except EarnestError as error:
            self.patience.stop(QueueStop(error.kind, str(error)))

    async def _left_by_a_kill(self, task: QueueTask, shard: Shard) -> _Outcome | None:
        held = self.branch.held(task.item)
        if held is None:
            return None
        outcome = await self._judge(task, shard, held, "Finished by a run that was cut short.")
        return outcome if outcome.done else None

    async def _try(self, task: QueueTask, shard: Shard, start: str) -> _Outcome | None:
        """None if the queue stopped before the item had a fair try."""
        worked = await self._work_through_setbacks(task, shard, start)
        if worked is None:
            return None
        if not worked.usable:
            return _Outcome(worked.summary)
        with anyio.CancelScope(shield=True):
            try:
                commit = await shard.worktree.commit_files(_message(self.job, task, worked), start)
            except EarnestError as error:
                return _Outcome(f"Its files cannot be committed. {error}")
            await (self.branch.let_go(task.item) if commit == start else self.branch.hold(task.item, commit))
        return await self._judge(task, shard, commit, worked.summary)

    async def _work_through_setbacks(self, task: QueueTask, shard: Shard, start: str) -> Worked | None:
        attempts = Attempts()
        while not self.patience.stopped:
            await shard.show(start)
            worked = await self.work(task)
            if worked.setback is None:
                return worked
            self._say(task.item, f"held up ({worked.setback.kind}), which costs it no try")
            await self.patience.bear(Failed(worked.setback, replaceable=worked.replaceable), attempts)
        return None

    async def _judge(self, task: QueueTask, shard: Shard, commit: str, summary: str) -> _Outcome:
        await shard.show(commit)
        problem = await self.why_not_done(task)
        return _Outcome(summary, done=True) if problem is None else _Outcome(f"{problem}\n{summary}")

    async def _conclude(self, item: str, outcome: _Outcome, started: float) -> None:
        commit = self.branch.held(item)
        if outcome.done and commit and (conflicts := await self.branch.land(commit)):
            self._conflicted.add(item)
            outcome = _Outcome(f"It conflicts with items that finished first, in {', '.join(conflicts)}.")
        note = redact(printable(outcome.note)).strip()[:_LONGEST_NOTE]
        if outcome.done:
            self.done.add(item)
        else:
            self.problems[item] = note
        took, now = round((time.monotonic() - started) * 1000), round(time.time() * 1000)
        attempt = QueueAttempt(
            item, self.number, "done" if outcome.done else "failed", took, now, note or None
        )
        self.ledger.append(attempt)
        await self.branch.let_go(item)
        self._say(
            item,
            f"done ({len(self.done)} of {self._wanted})"
            if outcome.done
            else f"not done: {note.splitlines()[0]}",
        )
        self.progress.on_attempt(attempt)

    def _say(self, item: str, news: str) -> None:
        self.progress.say(f"{item}: {news}")


def _message(job: QueueJob, task: QueueTask, worked: Worked) -> str:
    return redact(without_closing(printable(f"{job.title(task.item)}\n\n{worked.summary}"))).strip()
