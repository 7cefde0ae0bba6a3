"""Hands a batch to the fleet. From then on it needs nothing of the submitter."""

from msgspec.structs import replace

from earnest.core.graph import in_order
from earnest.core.job import Job
from earnest.core.phase_selection import phases_before_plan
from earnest.core.record import digest
from earnest.core.summary import CLOSED
from earnest.engine.batch import Batch
from earnest.engine.context import RunContext
from earnest.engine.preflight import refuse_closed, refuse_stack_from_fork
from earnest.errors import EarnestError
from earnest.fleet.connection import Fleet, settings_fingerprint
from earnest.fleet.messages import OWN_OPTIONS, Start, Submission
from earnest.fleet.payloads import fits, redacted
from earnest.fleet.status import status_of


async def submit(fleet: Fleet, context: RunContext, batch: Batch, *, force: bool, unattended: bool) -> None:
    """All issues are validated before the first is sent."""
    submissions = {
        job.issue.id: replace(
            await _submission(fleet, context, job, force), unattended=unattended, fresh=batch.fresh
        )
        for job in batch.jobs
    }
    for warning in batch.warnings:
        context.notify_once(warning)
    # In this order, an issue that asks after another finds it under way.
    for issue in in_order(batch.graph):
        known = context.journal.summaries.of(issue)
        if (force or not known or known.state not in CLOSED) and not await _send(
            fleet, context, submissions[issue]
        ):
            context.notify_once(f"#{issue} is under way already, and keeps the options that it has.")


async def _submission(fleet: Fleet, context: RunContext, job: Job, force: bool) -> Submission:
    issue, summaries = job.issue.id, context.journal.summaries
    for known in filter(None, map(summaries.of, (issue, *job.after))):
        if not known.fleet and (known.id == issue or known.state != "merged"):
            raise EarnestError(
                f"Issue {known.id} was run here without a fleet, so the workers do not have its work.",
                "Go on without --temporal, or start afresh from another clone.",
            )
    phases_before_plan(job)  # Its refusal would stop the workflow for good.
    if force:
        await refuse_closed(context, job)
    if job.options.run_budget or job.options.run_max_cost:
        raise EarnestError(
            "A fleet cannot hold a budget for a whole run.", "Limit each issue with --budget or --max-cost."
        )
    refuse_stack_from_fork(context, job)
    if job.overrides.get("forge", {}).get("push_remote"):
        raise EarnestError(
            "A fleet's workers take their remotes from their own settings, not from an issue's URL.",
            "Set `remote` and `push_remote` under [forge], here and for each worker.",
        )
    if job.overrides.get("evidence"):
        raise EarnestError(
            "A fleet's workers take `require` and `mutation_budget` from their own settings, not from flags.",
            "Set them under [evidence] in earnest.toml, and push it.",
        )
    for name in (*OWN_OPTIONS, "network"):
        if name in job.overrides.get("run", {}) | job.overrides.get("sandbox", {}):
            context.notify_once(f"Each worker has its own `{name}`; the one given here is not used.")

    base = await context.bases.get(
        job.base, uses_remote=True
    )  # Workers have only the remote's, for a file too.
    job = replace(job, rules=digest(base.rules), fleet=fleet.address)
    earlier = {other: seen._asdict() if (seen := summaries.of(other)) else None for other in job.follows}
    settings = context.settings
    submission = Submission(
        job, settings_fingerprint(settings), settings.fleet.takeover_after, force, earlier=earlier
    )
    if not fits(submission):
        raise EarnestError(
            f"Issue {issue} is too long for Temporal, even when compressed.",
            "Move the bulk of its text into a file in the repository.",
        )
    return redacted(submission)


async def _send(fleet: Fleet, context: RunContext, submission: Submission) -> bool:
    """False if it joined a run that was under way."""
    issue, taken = submission.job.issue.id, None
    while taken is None:  # Again if the workflow closed just then.
        status = await status_of(fleet, issue)
        if not (status and status.is_open):
            # Where the workflow has closed, or the server has lost it, our copy of the record starts one.
            await fleet.start(Start(fleet.names, issue, tuple(context.journal.entries(issue))))
        try:
            taken = await fleet.update(issue, "submit", submission)
        except EarnestError as error:
            if error.kind == "outage":
                context.notify(
                    f"#{issue} may still start. No later issue was sent: run the same command again."
                )
                error.exit_code = 1  # Exit code 2 would say that nothing has changed.
            raise
    return taken
