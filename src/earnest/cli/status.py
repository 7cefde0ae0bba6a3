"""`earnest status`. It reads one table and imports little, so that it answers at once."""

import click

from earnest.cli.common import here, json_option, print_json, summaries_of
from earnest.cli.completion import complete_issue
from earnest.cli.fleet import temporal_option, with_runner
from earnest.core.summary import ACTIVE
from earnest.engine.lookup import known_summary
from earnest.views.summaries import NOTHING_YET, summaries_json, summaries_text

_RECENT = 50


@click.command("status")
@click.argument("issues", nargs=-1, shell_complete=complete_issue)
@click.option("--all", "everything", is_flag=True, help=f"Every issue, not just the {_RECENT} most recent.")
@temporal_option
@json_option
def command(issues: tuple[str, ...], everything: bool, temporal: str | None, as_json: bool) -> None:
    """Show where issues stand, and what to do next."""
    most = None if everything or issues else _RECENT + 1  # One more tells whether any are left out.
    if temporal is None:
        summaries = summaries_of(here())
        found = [known_summary(summaries, issue) for issue in issues] or summaries.recent(most)
        if fleet := next((s.fleet for s in found if s.fleet and s.state in ACTIVE), None):
            click.echo(f"The fleet's issues are as last seen; `--temporal {fleet}` asks it.", err=True)
    else:
        found = with_runner(
            temporal, here(), lambda runner: runner.named(issues) if issues else runner.summaries()
        )[:most]
    shown = found[:_RECENT] if most else found
    if as_json:
        print_json(summaries_json(shown))
    else:
        click.echo(summaries_text(shown) or NOTHING_YET)
        if len(shown) < len(found):
            click.echo(f"These are the {_RECENT} most recent; --all shows every one.")
