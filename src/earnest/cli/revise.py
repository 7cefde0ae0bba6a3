"""`earnest revise`."""

from functools import partial

import click

from earnest.app.steer import revise
from earnest.cli.common import json_option
from earnest.cli.completion import complete_issue
from earnest.cli.display import display_flags
from earnest.cli.fleet import temporal_option
from earnest.cli.steer import converse_and_conclude, steer, text_of


@click.command("revise")
@click.argument("issue", shell_complete=complete_issue)
@click.argument("text", nargs=-1, required=True)
@temporal_option
@display_flags
@json_option
def command(issue: str, text: tuple[str, ...], temporal: str | None, as_json: bool) -> None:
    """Ask for a change to an issue's plan or its work, and go on with the issue.

    TEXT becomes a criterion that the reviewer must account for. Give `-` to read it from standard input.
    """
    converse_and_conclude(steer(issue, temporal, partial(revise, text=text_of(text))), temporal, as_json)
