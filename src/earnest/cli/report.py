"""`earnest report`."""

import sys

import click

from earnest.cli.common import here, json_option, print_json, summaries_of
from earnest.cli.completion import complete_issue
from earnest.core.summary import ACTIVE
from earnest.engine.lookup import known_summary
from earnest.journal.log_files import read_report
from earnest.reports.layout import unfolded
from earnest.text.terminal import printable


@click.command("report")
@click.argument("issue", shell_complete=complete_issue)
@json_option
def command(issue: str, as_json: bool) -> None:
    """Print an issue's report in Markdown: the evidence, the review and what was not checked."""
    summary = known_summary(summaries_of(here()), issue)
    markdown = read_report(summary)
    if summary.state in ACTIVE | {"interrupted"}:
        click.echo(f"Issue {summary.id} is {summary.state}: this report is of an earlier run.", err=True)
    if as_json:
        print_json({"id": summary.id, "state": summary.state, "report": summary.report, "markdown": markdown})
    else:
        click.echo(printable(unfolded(markdown) if sys.stdout.isatty() else markdown).rstrip())
