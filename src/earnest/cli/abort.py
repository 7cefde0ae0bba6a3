"""`earnest abort`."""

import sys

import click

from earnest.cli.common import here, json_option, print_json
from earnest.cli.completion import complete_issue
from earnest.cli.fleet import temporal_option, with_runner
from earnest.core.summary import ACTIVE
from earnest.views.summaries import summaries_json, summaries_text


@click.command("abort")
@click.argument("issues", nargs=-1, shell_complete=complete_issue)
@click.option(
    "--grace", type=click.IntRange(0), default=10, help="Seconds to wait before sending stronger signals."
)
@temporal_option
@json_option
def command(issues: tuple[str, ...], grace: int, temporal: str | None, as_json: bool) -> None:
    """Stop running issues (all, if none is named), keeping their work.

    Other issues of the same run go on. `earnest resume` picks a stopped one up again.
    """
    stopped = with_runner(temporal, here(), lambda runner: runner.abort(issues, grace))
    if as_json:
        print_json(summaries_json(stopped))
    else:
        click.echo(summaries_text(stopped) or "Nothing to stop.")
    sys.exit(1 if any(summary.state in ACTIVE for summary in stopped) else 0)
