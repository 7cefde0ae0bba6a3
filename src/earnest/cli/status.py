"""`earnest status`. It reads one table and imports little, so that it answers at once."""

import click

from earnest.cli.common import here, json_option, known_summary, print_json, summaries_of
from earnest.views.summaries import summaries_json, summaries_text

_RECENT = 50


@click.command("status")
@click.argument("issues", nargs=-1)
@click.option("--all", "everything", is_flag=True, help=f"Every issue, not just the {_RECENT} most recent.")
@json_option
def command(issues: tuple[str, ...], everything: bool, as_json: bool) -> None:
    """Show where issues stand, and what to do next."""
    summaries = summaries_of(here())
    found = [known_summary(summaries, issue) for issue in issues] or summaries.recent(
        None if everything else _RECENT
    )
    if as_json:
        print_json(summaries_json(found))
    else:
        click.echo(summaries_text(found) or "Nothing has run here yet. Start with `earnest run ISSUE`.")
