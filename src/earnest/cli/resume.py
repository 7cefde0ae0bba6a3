"""`earnest resume`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, cast

import click

from earnest.cli.common import here, json_option, known_summary, print_json, summaries_of
from earnest.cli.completion import complete_issue
from earnest.cli.display import display_flags
from earnest.cli.fleet import attached, named_or_all, runner_at, temporal_option, with_runner
from earnest.cli.session import conclude, session
from earnest.cli.signals import run_until_signal
from earnest.core.job import Job
from earnest.core.summary import Summary
from earnest.engine.local_runner import run_batch
from earnest.engine.reconcile import reconcile
from earnest.engine.resume import batch_again, by_options, due_issues, with_dependants
from earnest.errors import EarnestError, first_cause
from earnest.git.repository import Repository
from earnest.journal.journal import Journal
from earnest.views.stderr import say
from earnest.views.summaries import summaries_json

if TYPE_CHECKING:
    from earnest.fleet.client import FleetRunner


@click.command("resume")
@click.argument("issues", nargs=-1, shell_complete=complete_issue)
@click.option("-d", "--dry-run", is_flag=True, help="Name what would go on, and stop.")
@temporal_option
@display_flags
@json_option
def command(issues: tuple[str, ...], dry_run: bool, temporal: str | None, as_json: bool) -> None:
    """Go on with what was interrupted, or halted and is now due, with its original options.

    It is safe to run from cron. A named issue is tried at once, whatever stopped it.
    """
    repository = here()
    jobs = _due_here(repository, issues) if temporal is None else _due_on_fleet(temporal, repository, issues)
    if dry_run or not jobs:
        say(f"Due: {', '.join(job.issue.id for job in jobs)}." if jobs else "Nothing is due.")
        if as_json:
            print_json(
                summaries_json([known_summary(summaries_of(repository), job.issue.id) for job in jobs])
            )
        return

    async def go_on(group: list[Job]) -> list[Summary]:
        async with session(repository, group[0].overrides, needs_agent=temporal is None) as context:
            batch = batch_again(context, group)
            if temporal is not None:
                async with attached(runner := await runner_at(temporal, context)):
                    return await runner.run(context, batch, unattended=not issues)
            await context.launcher.end_orphans()  # Also those of an issue that turns out to be closed.
            for job in group:
                await reconcile(context, job.issue.id)
            return await run_batch(context, batch, unattended=not issues)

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

    conclude(run_until_signal(work), as_json)


def _due_here(repository: Repository, issues: Sequence[str]) -> list[Job]:
    with Journal(repository.state_dir) as journal:
        named = [known_summary(journal.summaries, issue).id for issue in issues]
        return with_dependants(journal, named or due_issues(journal))


def _due_on_fleet(temporal: str, repository: Repository, issues: Sequence[str]) -> list[Job]:
    async def work(runner: FleetRunner) -> list[Job]:
        await runner.fleet.require_workers()
        due = await runner.due()  # Also brings in the issues that the named ones hold up.
        named = [summary.id for summary in await named_or_all(runner, issues)] if issues else []
        return with_dependants(runner.context.journal, named or due)

    return with_runner(temporal, repository, work)
