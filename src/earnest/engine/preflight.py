"""Refuses a job that could not finish, before any agent is paid."""

from collections.abc import Sequence

from earnest.agents.catalog import CATALOG
from earnest.agents.roster import Roster
from earnest.core import gate
from earnest.core.job import Job
from earnest.core.phase_selection import phases_before_plan
from earnest.core.phases import Role
from earnest.core.summary import CLOSED, DELIVERED
from earnest.engine.context import RunContext
from earnest.engine.issue_checks import with_checks
from earnest.engine.prompts import template_for
from earnest.engine.push_check import require_push_access
from earnest.engine.reconcile import with_chosen_base
from earnest.errors import EarnestError


async def checked_job(context: RunContext, job: Job, force: bool) -> Job:
    """The job with its checks, refused now if its base, roles or prompts are wrong."""
    if (known := context.journal.summaries.of(job.issue.id)) and known.fleet:
        fix = f"Run `earnest run {known.id} --ready-gate " if job.gate_only else "Add `"
        raise EarnestError(f"Issue {known.id} belongs to a fleet.", f"{fix}--temporal {known.fleet}`.")
    if job.imported_from:
        raise EarnestError(
            f"Issue {job.issue.id} was imported from {job.imported_from}, so Earnest has no run to resume.",
            f"`earnest run {job.issue.id}` starts it, and `earnest ready {job.issue.id}` checks its branch.",
        )
    job = await with_checks(context, await with_chosen_base(context, job), force)
    require_servable(context.roster, job)
    refuse_stack_from_fork(context, job)
    if may_deliver(job) and (force or not known or known.state not in CLOSED | DELIVERED):
        await require_push_access(context, (await context.bases.get(job.base, uses_remote=True)).commit)
    return job


def may_deliver(job: Job) -> bool:
    """Whether it can end in a push, which a plan alone cannot."""
    return job.pushes and any(job.phase(name).stage != "plan" for name in phases_before_plan(job))


def refuse_stack_from_fork(context: RunContext, job: Job) -> None:
    if job.pushes and job.links_below and context.push_remote != context.remote:
        raise EarnestError(
            "A pull request from a fork cannot target another branch of that fork, so there is no stack.",
            "Use --chain in place of --stacked.",
        )


def require_servable(roster: Roster, job: Job, routed: Sequence[str] = ()) -> list[Role]:
    """Refuses a job with a broken prompt or a role that no executor has. Returns the roles that it needs."""
    names = [*phases_before_plan(job), *routed, *([gate.PHASE] if job.options.ready_gate else [])]
    roles = list(dict.fromkeys(job.phase(name).role for name in names))
    roster.require(roles)
    for phase in job.phases:
        if phase.prompt or phase.harness_prompts:
            for executor in roster.executors:
                template_for(phase, executor)
    return roles


async def refuse_closed(context: RunContext, job: Job) -> None:
    issue, known = job.issue, context.journal.summaries.of(job.issue.id)
    is_over = known and known.state in CLOSED
    if is_over and not await context.trackers.of(issue).is_open(issue.id):
        raise EarnestError(f"Issue {issue.id} is closed.", "Reopen it, and run the same command again.")


async def require_working_agents(context: RunContext) -> None:
    """Checks up front that every agent starts, so that no plan is paid for when the coder cannot run."""
    if named := [executor for executor in context.roster.executors if CATALOG[executor.harness].program]:
        from earnest.agents.trial import require_working  # Deferred: other harnesses are not tried.

        for executor in named:
            await require_working(executor, context.launcher)
