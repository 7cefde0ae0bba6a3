"""A queue from start to end: its lock, its rounds, the checks on its result and its pull request."""

from collections.abc import Sequence
from pathlib import Path

import anyio
from msgspec.structs import replace

from earnest.core.errors import EarnestError
from earnest.core.queue import QueueResult, QueueStop
from earnest.engine.engine import Base, Engine
from earnest.engine.queue.branch import QueueBranch
from earnest.engine.queue.job import Files, Progress, QueueJob
from earnest.engine.queue.ledger import Ledger
from earnest.engine.queue.patience import Patience
from earnest.engine.queue.publishing import publish
from earnest.engine.queue.rounds import Rounds
from earnest.engine.queue.shards import Shards
from earnest.engine.queue.workers import predicate_of, work_of
from earnest.git.merging import merge_base
from earnest.system.locks import Lock, holder, try_lock


async def run_queue(engine: Engine, job: QueueJob, progress: Progress) -> QueueResult:
    """An `EarnestError` means that no item was begun. Later trouble is in the result."""
    repository = engine.repository
    branch, folder = QueueBranch(repository, job.name), repository.state_dir / "queues" / job.name
    with _own(branch.name, folder / "lock"):
        base = await engine.base(await engine.default_base(job.pr), job.pr)
        if base.name == branch.name:
            raise EarnestError(
                f"{base.name} is the queue's own branch.", "Switch to its base, or use --base."
            )
        start = await branch.start_from(base.commit)
        fork = await merge_base(repository.git, base.commit, start)
        items = await job.items.at(repository.git, fork) if isinstance(job.items, Files) else job.items
        if job.pr:
            await (await engine.forge()).access()
        engine.say_once(engine.launcher.protection())
        rounds = _rounds(engine, base, job, branch, Ledger(job.ledger or folder / "ledger.jsonl"), progress)

        await engine.launcher.end_orphans()
        await rounds.shards.remove()
        try:
            await rounds.survey(items, start)
            rounds.problems = rounds.ledger.open()
            await branch.open(start)
            await rounds.run(items)
        finally:
            with anyio.CancelScope(shield=True):
                await rounds.shards.remove()
        result = _result(
            engine, rounds, items, await repository.commit_of(f"refs/heads/{branch.name}") or fork
        )
        return result if result.head == fork else await _deliver(engine, base, job, fork, result, progress)


def _own(branch: str, lock: Path) -> Lock:
    if taken := try_lock(lock, "queue"):
        return taken
    owner = holder(lock)
    who = f"Process {owner.pid} on {owner.host}" if owner else "Another process"
    raise EarnestError(f"{who} is working on {branch}.", "Wait for it, or end it.", kind="locked")


def _rounds(
    engine: Engine, base: Base, job: QueueJob, branch: QueueBranch, ledger: Ledger, progress: Progress
) -> Rounds:
    return Rounds(
        job=job,
        work=work_of(engine, base, job, progress),
        why_not_done=predicate_of(engine, job),
        branch=branch,
        shards=Shards(engine, base, job.name),
        ledger=ledger,
        patience=Patience(engine),
        progress=progress,
    )


def _result(engine: Engine, rounds: Rounds, items: Sequence[str], head: str) -> QueueResult:
    pending = rounds.pending(items)
    return QueueResult(
        branch=rounds.branch.name,
        head=head,
        done=tuple(item for item in items if item in rounds.done),
        skipped=tuple(item for item in items if item in rounds.skipped),
        pending=tuple(pending),
        rounds=rounds.number,
        problems={item: rounds.problems[item] for item in pending if item in rounds.problems},
        ledger=str(rounds.ledger.path),
        tokens=engine.spent.tokens,
        cost_usd=engine.spent.cost_usd,
        stopped=rounds.patience.stopped,
    )


async def _deliver(
    engine: Engine, base: Base, job: QueueJob, fork: str, result: QueueResult, progress: Progress
) -> QueueResult:
    try:
        progress.say(f"Checking {result.branch}")
        evidence = await base.verifier.verify(fork, result.head)
        result = replace(result, evidence=evidence)
        if job.pr and evidence.verdict == "failed":
            engine.say_once("Nothing is pushed while the evidence fails.")
        elif job.pr:
            result = replace(result, pr=await publish(engine, base, job, result, evidence))
    except EarnestError as error:
        return replace(result, stopped=result.stopped or QueueStop(error.kind, str(error)))
    return result
