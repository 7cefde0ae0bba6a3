"""`earnest resume`."""

from typing import cast

import click

from earnest.app.run import jobs_to_resume, resume_jobs
from earnest.app.runners import runner_for
from earnest.cli.common import here, json_option, print_json, summaries_of
from earnest.cli.completion import complete_issue
from earnest.cli.display import display_flags
from earnest.cli.fleet import temporal_option, with_runner
from earnest.cli.session import session
from earnest.cli.signals import run_until_signal
from earnest.cli.steer import converse_and_conclude
from earnest.core.job import Job
from earnest.core.summary import Summary
from earnest.engine.lookup import known_summary
from earnest.engine.resume import by_options
from earnest.errors import EarnestError, first_cause
from earnest.views.stderr import say
from earnest.views.summaries import summaries_json


@click.command("resume")
@click.argument("issues", nargs=-1, shell_complete=complete_issue)
@click.option("-d", "--dry-run", is_flag=True, help="List what would be resumed, and stop.")
@temporal_option
@display_flags
@json_option
def command(issues: tuple[str, ...], dry_run: bool, temporal: str | None, as_json: bool) -> None:
    """Continue interrupted issues, and halted ones that are due, with their original options.

    It is safe to run from cron. A named issue is tried at once, whatever stopped it.
    """
    repository = here()
    jobs = with_runner(temporal, repository, lambda runner: jobs_to_resume(runner, issues))
    if dry_run or not jobs:
        say(f"Due: {', '.join(job.issue.id for job in jobs)}." if jobs else "Nothing is due.")
        if as_json:
            print_json(
                summaries_json([known_summary(summaries_of(repository), job.issue.id) for job in jobs])
            )
        return

    async def go_on(group: list[Job]) -> list[Summary]:
        async with session(repository, group[0].overrides, needs_agent=temporal is None) as context:
            return await resume_jobs(await runner_for(context, temporal), group, unattended=not issues)

    async def work() -> list[Summary]:
        """Flags that have gone stale, as by naming a removed executor, stop only the issues that had them."""
        summaries, groups = [], by_options(jobs)
        for group in groups:
            try:
                summaries += await go_on(group)
            except* EarnestError as errors:
                if len(groups) == 1:
                    raise
                error = cast(EarnestError, first_cause(errors))
                summaries += [
                    known_summary(summaries_of(repository), job.issue.id)._replace(
                        state="failed", reason=error.kind, detail=str(error), resume_at=None
                    )
                    for job in group
                ]
        return summaries

    converse_and_conclude(run_until_signal(work), temporal, as_json)
