"""`earnest stats`."""

import time
from contextlib import suppress
from datetime import datetime

import click
import msgspec

from earnest.cli.common import here, json_option, print_json
from earnest.errors import EarnestError
from earnest.journal.journal import Journal
from earnest.journal.stats import stats
from earnest.text.durations import parse_duration
from earnest.views.stats import stats_csv, stats_text
from earnest.views.summaries import NOTHING_YET


@click.command("stats")
@click.option("--since", metavar="WHEN", help="A date such as 2026-01-31, or a time ago such as 7d.")
@click.option("--label", help="Only the issues that have this label.")
@click.option("--csv", "as_csv", is_flag=True, help="Print one table for a spreadsheet.")
@json_option
def command(since: str | None, label: str | None, as_csv: bool, as_json: bool) -> None:
    """Show success rates, time, tokens and cost. Nothing leaves this machine."""
    if as_csv and as_json:
        raise click.UsageError("--csv and --json cannot be combined.")
    with Journal(here().state_dir) as journal:
        found = stats(journal, None if since is None else _moment(since), label)
    if as_json:
        print_json(msgspec.to_builtins(found))
    elif as_csv:
        click.echo(stats_csv(found), nl=False)
    elif found.outcomes.issues:
        click.echo(stats_text(found))
    else:
        click.echo("No issue matches." if since or label else NOTHING_YET)


def _moment(text: str) -> float:
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(text).timestamp()
    with suppress(EarnestError):
        return time.time() - parse_duration(text)
    raise EarnestError(
        f"--since cannot be read: {text!r}.",
        "Give a date such as 2026-01-31, or a time ago such as 12h or 7d.",
    )
