"""Runs a batch of jobs on this machine: each under its own lock, when its turn comes."""

import resource
from contextlib import ExitStack

import anyio

from earnest.core.dependencies import resolve_dependencies
from earnest.core.events import DependenciesResolved, Submitted
from earnest.core.job import Job
from earnest.core.summary import CLOSED, DELIVERED, Summary
from earnest.engine.batch import Batch
from earnest.engine.context import RunContext
from earnest.engine.notifiers import news_of, tell
from earnest.engine.preflight import checked_job, refuse_closed, require_working_agents
from earnest.engine.reconcile import reconcile
from earnest.engine.scheduler import schedule
from earnest.engine.step_loop import LOOK_EVERY, drive
from earnest.journal.summaries import issue_lock
from earnest.system.locks import Lock, holder, try_lock


async def run_batch(
    context: RunContext, batch: Batch, *, force: bool = False, unattended: bool = False, purpose: str = "run"
) -> list[Summary]:
    """Runs the batch, and returns summaries in the order given. `purpose` is what `earnest locks` shows."""
    jobs = {job.issue.id: await checked_job(context, job, force) for job in batch.jobs}
    for job in jobs.values() if force else ():
        await refuse_closed(context, job)
    context.notify_once(context.launcher.protection())
    await require_working_agents(context)
    for warning in batch.warnings:
        context.notify_once(warning)
    for parent in {
        parent for job in jobs.values() for parent in (*job.after, *job.links_below)
    } - jobs.keys():
        await reconcile(context, parent)

    _allow_open_files(len(jobs))
    outcomes: dict[str, Summary] = {}
    with ExitStack() as held:
        locks: dict[str, Lock] = {}
        for issue, job in jobs.items():
            taken = _submit(context, Submitted(job, force, unattended, batch.fresh), purpose)
            if isinstance(taken, Summary):
                outcomes[issue] = taken
            else:
                locks[issue] = held.enter_context(taken)

        async def take_turn(issue: str) -> None:
            if lock := locks.pop(issue, None):
                with lock:
                    await _run(context, jobs[issue])
                    news = news_of(context, context.journal, issue)
                await tell(context, news)  # After unlocking, so that a hook can continue the issue.

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_release_aborted, context, locks)
            await schedule(batch.graph, context.settings.run.concurrency, take_turn)
            tasks.cancel_scope.cancel()
    return [
        outcomes.get(issue) or context.journal.summaries.of(issue) or _locked(context, jobs[issue])
        for issue in jobs
    ]


async def _release_aborted(context: RunContext, queued: dict[str, Lock]) -> None:
    """Releases the lock of each issue that is aborted while queued."""
    seen = context.journal.last_seq()
    while queued:
        await anyio.sleep(LOOK_EVERY)
        for entry in context.journal.entries(after=seen, kind="steered"):
            seen = entry.seq
            if entry.issue in queued and context.journal.history(entry.issue).state.submission.aborted:
                queued.pop(entry.issue).release()


def _submit(context: RunContext, submission: Submitted, purpose: str) -> Lock | Summary:
    """Locks and submits the issue. Returns its summary instead if it is finished or locked by another."""
    job = submission.job
    known = context.journal.summaries.of(job.issue.id)
    done_elsewhere = known and known.imported_from and known.state in DELIVERED and not job.gate_only
    if known and (known.state in CLOSED or done_elsewhere) and not submission.force:
        return known
    lock = try_lock(issue_lock(context.repository.state_dir, job.issue.id), purpose)
    if lock is None:
        return _locked(context, job)
    context.journal.history(job.issue.id).append(submission)
    return lock


def _locked(context: RunContext, job: Job) -> Summary:
    """The summary of a locked issue. It is not recorded, since the lock's holder writes the journal."""
    issue = job.issue
    owner = holder(issue_lock(context.repository.state_dir, issue.id))
    who = f"Process {owner.pid} on {owner.host}" if owner else "Another process"
    detail = f"{who} is working on it. Wait, or stop it with `earnest abort {issue.id}`."
    known = context.journal.summaries.of(issue.id) or Summary(issue.id, issue.title, "failed")
    return known._replace(state="failed", reason="locked", detail=detail)


async def _run(context: RunContext, job: Job) -> None:
    history = context.journal.history(job.issue.id)
    placed = resolve_dependencies(job, {other: context.journal.summaries.of(other) for other in job.follows})
    if placed != DependenciesResolved(history.state.parents):
        history.append(placed)
    await drive(context, history)


def _allow_open_files(locks: int) -> None:
    """Raises the open-file limit: each queued issue holds a lock, and the default on macOS is 256."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = locks + 256
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))
