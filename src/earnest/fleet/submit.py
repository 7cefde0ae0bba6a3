"""Hands a batch to the fleet. From then on it needs nothing of the submitter."""

from msgspec.structs import replace

from earnest.core.graph import in_order
from earnest.core.job import Job
from earnest.core.phase_selection import phases_before_plan
from earnest.core.record import digest
from earnest.core.summary import CLOSED
from earnest.engine.batch import Batch
from earnest.engine.context import Engine
from earnest.engine.local_runner import refuse_closed
from earnest.errors import EarnestError
from earnest.fleet.connection import Fleet, agreement
from earnest.fleet.messages import OWN_OPTIONS, Start, Submission
from earnest.fleet.payloads import fits, redacted
from earnest.fleet.status import sight


async def submit(fleet: Fleet, engine: Engine, batch: Batch, *, force: bool, unattended: bool) -> None:
    """Whatever can be refused is refused before the first issue goes."""
    submissions = {
        job.issue.id: replace(await _submission(fleet, engine, job, force), unattended=unattended)
        for job in batch.jobs
    }
    for warning in batch.warnings:
        engine.say_once(warning)
    # In this order, an issue that asks after another finds it under way.
    for issue in in_order(batch.graph):
        known = engine.journal.summaries.of(issue)
        if (force or not known or known.state not in CLOSED) and not await _send(
            fleet, engine, submissions[issue]
        ):
            engine.say_once(f"#{issue} is under way already, and keeps the options that it has.")


async def _submission(fleet: Fleet, engine: Engine, job: Job, force: bool) -> Submission:
    issue, summaries = job.issue.id, engine.journal.summaries
    for known in filter(None, map(summaries.of, (issue, *job.after))):
        if not known.fleet and (known.id == issue or known.state != "merged"):
            raise EarnestError(
                f"Issue {known.id} was run here without a fleet, so the workers do not have its work.",
                "Go on without --temporal, or start afresh from another clone.",
            )
    phases_before_plan(job)  # Its refusal would stop the workflow for good.
    if force:
        await refuse_closed(engine, job)
    if job.options.run_budget or job.options.run_max_cost:
        raise EarnestError(
            "A fleet cannot hold a budget for a whole run.", "Limit each issue with --budget or --max-cost."
        )
    for name in OWN_OPTIONS:
        if name in job.overrides.get("run", {}):
            engine.say_once(f"Each worker has its own `{name}`; the one given here is not used.")

    base = await engine.base(job.base, on_forge=True)  # Workers have only the remote's, for a file too.
    job = replace(job, rules=digest(base.rules), fleet=fleet.address)
    earlier = {other: seen._asdict() if (seen := summaries.of(other)) else None for other in job.follows}
    settings = engine.settings
    submission = Submission(job, agreement(settings), settings.fleet.takeover_after, force, earlier=earlier)
    if not fits(submission):
        raise EarnestError(
            f"Issue {issue} is too long for Temporal, even when compressed.",
            "Move the bulk of its text into a file in the repository.",
        )
    return redacted(submission)


async def _send(fleet: Fleet, engine: Engine, submission: Submission) -> bool:
    """False if it joined a run that was under way."""
    issue, taken = submission.job.issue.id, None
    while taken is None:  # Again if the workflow closed just then.
        sighting = await sight(fleet, issue)
        if not (sighting and sighting.is_open):
            # Where the workflow has closed, or the server has lost it, our copy of the record starts one.
            await fleet.start(Start(fleet.names, issue, tuple(engine.journal.entries(issue))))
        try:
            taken = await fleet.update(issue, "submit", submission)
        except EarnestError as error:
            if error.kind == "outage":
                engine.notify(
                    f"#{issue} may still start. No later issue was sent: run the same command again."
                )
                error.exit_code = 1  # 2 would say that nothing has changed.
            raise
    return taken
