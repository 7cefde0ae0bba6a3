"""Runs and resumes issues, for the command line, the Python API and MCP alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import anyio
from msgspec.structs import replace

from earnest.core.issue import Issue
from earnest.core.job import Job
from earnest.core.summary import Summary
from earnest.engine.batch import Arrangement, Batch, plan_batch
from earnest.engine.context import RunContext
from earnest.engine.issues import read_issues, require_approved, select
from earnest.engine.resume import batch_again, with_dependants
from earnest.engine.runner import Runner


@dataclass(frozen=True)
class RunRequest:
    """Which issues to run, and how."""

    references: Sequence[str] = ()
    """Numbers, URLs or Markdown files."""
    overrides: Mapping[str, Any] = field(default_factory=dict)
    """The flags and variables that were given, which are stored for `resume`."""
    label: str | None = None
    milestone: str | None = None
    require_label: str | None = None
    arrangement: Arrangement = field(default_factory=Arrangement)
    force: bool = False
    fresh: bool = False
    wait: bool = True


async def run_issues(runner: Runner, request: RunRequest) -> list[Summary]:
    context = runner.context
    issues = await runner.read_issues(await _references(context, request))
    return await _run(runner, await _plan(context, issues, request), force=request.force, wait=request.wait)


async def preview_run(context: RunContext, request: RunRequest) -> Batch:
    """What `run_issues` would do. It records nothing."""
    issues = await read_issues(context, await _references(context, request), reconcile_first=False)
    return await _plan(context, issues, request)


async def jobs_to_resume(runner: Runner, references: Sequence[str]) -> list[Job]:
    """The jobs of the named issues, or else of all due ones, plus those of issues that wait only for them."""
    due = await runner.due()  # On a fleet this also fetches the records of the issues that wait.
    named = [summary.id for summary in await runner.named(references)]
    return with_dependants(runner.context.journal, named or due)


async def resume_jobs(runner: Runner, jobs: Sequence[Job], *, unattended: bool) -> list[Summary]:
    """Resumes the jobs. The runner's context must have been opened with the jobs' own overrides."""
    batch = batch_again(runner.context, jobs)
    await runner.reconcile(job.issue.id for job in jobs)
    return await _run(runner, batch, unattended=unattended)


async def _references(context: RunContext, request: RunRequest) -> list[str]:
    references = [*request.references, *await select(context, request.label, request.milestone)]
    if not references and (request.label or request.milestone):
        context.notify("No open issue matches.")
    return references


async def _plan(context: RunContext, issues: Sequence[Issue], request: RunRequest) -> Batch:
    if label := request.require_label:
        issues = [await require_approved(context, issue, label) for issue in issues]
    batch = await plan_batch(context, issues, request.overrides, request.arrangement)
    return replace(batch, fresh=request.fresh)


async def _run(
    runner: Runner, batch: Batch, *, force: bool = False, unattended: bool = False, wait: bool = True
) -> list[Summary]:
    try:
        return await runner.run(runner.context, batch, force=force, unattended=unattended, wait=wait)
    except anyio.get_cancelled_exc_class():
        runner.context.notify_once(runner.cancel_note)
        raise
