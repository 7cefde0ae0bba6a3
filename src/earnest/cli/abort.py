"""`earnest abort`."""

import sys

import anyio
import click

from earnest.cli.common import here, json_option, known_summary, print_json
from earnest.core.endings import ACTIVE
from earnest.engine.aborting import abort
from earnest.engine.engine import process_ledger
from earnest.journal.journal import Journal
from earnest.system.launcher import Launcher
from earnest.views.summaries import summaries_json, summaries_text


@click.command("abort")
@click.argument("issues", nargs=-1)
@click.option("--grace", type=click.IntRange(0), default=10, help="Seconds to wait before insisting.")
@json_option
def command(issues: tuple[str, ...], grace: int, as_json: bool) -> None:
    """Stop running issues (all, if none is named), keeping their work.

    Other issues of the same run go on. `earnest resume` picks a stopped one up again.
    """
    repository = here()
    with Journal(repository.state_dir) as journal:
        named = [known_summary(journal.summaries, issue) for issue in issues]
        running = [s.id for s in named or journal.summaries.in_states(ACTIVE) if s.state in ACTIVE]
        stubborn = abort(journal, running, grace)
        orphans = anyio.run(Launcher(ledger=process_ledger(repository)).end_orphans)
        stopped = [known_summary(journal.summaries, issue) for issue in running]
    if orphans:
        click.echo(f"Ended {orphans} processes that had outlived their run.", err=True)
    if stubborn:
        click.echo(f"Still held: {', '.join(stubborn)}. `earnest locks` shows by whom.", err=True)
    print_json(summaries_json(stopped)) if as_json else click.echo(
        summaries_text(stopped) or "Nothing to stop."
    )
    sys.exit(1 if stubborn else 0)
