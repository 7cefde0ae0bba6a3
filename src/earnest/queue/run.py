"""A queue from start to end: its lock, its rounds, the checks on its result and its pull request."""

from collections.abc import Sequence

from msgspec.structs import replace

from earnest.engine.bases import Base
from earnest.engine.context import RunContext
from earnest.engine.preflight import require_working_agents
from earnest.engine.push_check import require_push_access
from earnest.errors import EarnestError
from earnest.git.merge import merge_base
from earnest.queue.branch import QueueBranch
from earnest.queue.job import Files, QueueJob
from earnest.queue.model import QueueResult, QueueStop
from earnest.queue.pull_request import publish
from earnest.queue.rewritten_base import note_start, refuse_dropped_commits
from earnest.queue.rounds import QueueRun


async def run_queue(context: RunContext, job: QueueJob) -> QueueResult:
    """An `EarnestError` means that no item was begun. Later trouble is in the result."""
    repository, branch = context.repository, QueueBranch(context.repository, job.name)
    with branch.own():
        if job.pr:
            await (await context.forge()).access()
        base = await context.bases.get(await context.bases.default_name(job.pr), job.pr)
        if job.pr:
            await require_push_access(context, base.commit)
        if base.name == branch.name:
            raise EarnestError(
                f"{base.name} is the queue's own branch.", "Switch to its base, or use --base."
            )
        base = await base.with_chosen_plan(context.notify_once)
        start = await branch.start_from(base.commit)
        fork = await merge_base(repository.git, base.commit, start)
        items = (
            await job.items.at(repository.git, fork, base.name) if isinstance(job.items, Files) else job.items
        )
        context.notify_once(context.launcher.protection())
        if isinstance(job.work, str):
            await require_working_agents(context)
        rounds = QueueRun(context, base, job, branch, items)
        await context.launcher.end_orphans()
        await note_start(context, branch, base, start, fetched=job.pr)
        await rounds.run(start)
        head = await repository.commit_of(f"refs/heads/{branch.name}") or fork
        result = _result(context, rounds, items, branch.name, head)
        return result if head == fork else await _deliver(context, base, job, branch, fork, result)


def _result(
    context: RunContext, rounds: QueueRun, items: Sequence[str], branch: str, head: str
) -> QueueResult:
    pending, ending = [item for item in items if item in rounds.pending], rounds.caller.stopped
    return QueueResult(
        branch=branch,
        head=head,
        done=tuple(item for item in items if item in rounds.done),
        skipped=tuple(item for item in items if item not in rounds.done and item not in rounds.pending),
        pending=tuple(pending),
        rounds=rounds.number,
        problems={item: rounds.problems[item] for item in pending if item in rounds.problems},
        ledger=str(rounds.ledger.path),
        tokens=context.spent.tokens,
        cost_usd=round(context.spent.cost_usd, 6),
        stopped=QueueStop(ending.reason or ending.state, ending.detail, ending.resume_at) if ending else None,
    )


async def _deliver(
    context: RunContext, base: Base, job: QueueJob, branch: QueueBranch, fork: str, result: QueueResult
) -> QueueResult:
    try:
        job.say(f"Checking {result.branch}")
        evidence = await base.reproducible(await base.verifier.verify(fork, result.head))
        result = replace(result, evidence=evidence)
        if job.pr and evidence.verdict == "failed":
            context.notify_once("Nothing is pushed while the evidence fails.")
        elif job.pr:
            await refuse_dropped_commits(context, branch, base, result.head)
            result = replace(result, pr=await publish(context, base, job, result, evidence))
    except EarnestError as error:
        return replace(result, stopped=result.stopped or QueueStop(error.kind, str(error)))
    return result
