"""`earnest resume`."""

import click

from earnest.cli.common import here, json_option, known_summary
from earnest.cli.display import display_flags
from earnest.cli.session import conclude, session
from earnest.cli.signals import run_until_signal
from earnest.core.summary import Summary
from earnest.engine.batches import run_batch
from earnest.engine.resuming import batch_again, by_options, due_issues, with_dependants
from earnest.journal.journal import Journal
from earnest.views.progress import say


@click.command("resume")
@click.argument("issues", nargs=-1)
@click.option("-d", "--dry-run", is_flag=True, help="Name what would go on, and stop.")
@display_flags
@json_option
def command(issues: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Go on with what was interrupted, or halted and is now due, with its original options.

    It is safe to run from cron. A named issue is tried at once, whatever stopped it.
    """
    repository = here()
    with Journal(repository.state_dir) as journal:
        named = [known_summary(journal.summaries, issue).id for issue in issues]
        jobs = with_dependants(journal, named or due_issues(journal))
    if dry_run or not jobs:
        say(f"Due: {', '.join(job.issue.id for job in jobs)}." if jobs else "Nothing is due.")
        conclude([], as_json)

    async def work() -> list[Summary]:
        summaries = []
        for group in by_options(jobs):
            async with session(repository, group[0].overrides) as engine:
                summaries += await run_batch(engine, batch_again(engine, group), unattended=not named)
        return summaries

    conclude(run_until_signal(work), as_json)
