"""A queue from start to end: its lock, its rounds, the checks on its result and its pull request."""

from collections.abc import Sequence

from msgspec.structs import replace

from earnest.engine.context import Base, Engine
from earnest.errors import EarnestError
from earnest.git.merge import merge_base
from earnest.queue.branch import QueueBranch
from earnest.queue.job import Files, QueueJob
from earnest.queue.model import QueueResult, QueueStop
from earnest.queue.pull_request import publish
from earnest.queue.rounds import Rounds


async def run_queue(engine: Engine, job: QueueJob) -> QueueResult:
    """An `EarnestError` means that no item was begun. Later trouble is in the result."""
    repository, branch = engine.repository, QueueBranch(engine.repository, job.name)
    with branch.own():
        if job.pr:
            await (await engine.forge()).access()
        base = await engine.base(await engine.default_base(job.pr), job.pr)
        if base.name == branch.name:
            raise EarnestError(
                f"{base.name} is the queue's own branch.", "Switch to its base, or use --base."
            )
        start = await branch.start_from(base.commit)
        fork = await merge_base(repository.git, base.commit, start)
        items = (
            await job.items.at(repository.git, fork, base.name) if isinstance(job.items, Files) else job.items
        )
        engine.say_once(engine.launcher.protection())
        rounds = Rounds(engine, base, job, branch, items)
        await engine.launcher.end_orphans()
        await rounds.run(start)
        head = await repository.commit_of(f"refs/heads/{branch.name}") or fork
        result = _result(engine, rounds, items, branch.name, head)
        return result if head == fork else await _deliver(engine, base, job, fork, result)


def _result(engine: Engine, rounds: Rounds, items: Sequence[str], branch: str, head: str) -> QueueResult:
    pending, ending = [item for item in items if item in rounds.pending], rounds.patience.stopped
    return QueueResult(
        branch=branch,
        head=head,
        done=tuple(item for item in items if item in rounds.done),
        skipped=tuple(item for item in items if item not in rounds.done and item not in rounds.pending),
        pending=tuple(pending),
        rounds=rounds.number,
        problems={item: rounds.problems[item] for item in pending if item in rounds.problems},
        ledger=str(rounds.ledger.path),
        tokens=engine.spent.tokens,
        cost_usd=round(engine.spent.cost_usd, 6),
        stopped=QueueStop(ending.reason or ending.state, ending.detail, ending.resume_at) if ending else None,
    )


async def _deliver(engine: Engine, base: Base, job: QueueJob, fork: str, result: QueueResult) -> QueueResult:
    try:
        job.say(f"Checking {result.branch}")
        evidence = await base.verifier.verify(fork, result.head)
        result = replace(result, evidence=evidence)
        if job.pr and evidence.verdict == "failed":
            engine.say_once("Nothing is pushed while the evidence fails.")
        elif job.pr:
            result = replace(result, pr=await publish(engine, base, job, result, evidence))
    except EarnestError as error:
        return replace(result, stopped=result.stopped or QueueStop(error.kind, str(error)))
    return result
