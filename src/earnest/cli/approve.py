"""`earnest approve`."""

import click

from earnest.app.steer import approve
from earnest.cli.common import json_option
from earnest.cli.completion import complete_issue
from earnest.cli.display import display_flags
from earnest.cli.fleet import temporal_option
from earnest.cli.steer import converse_and_conclude, steer


@click.command("approve")
@click.argument("issue", shell_complete=complete_issue)
@temporal_option
@display_flags
@json_option
def command(issue: str, temporal: str | None, as_json: bool) -> None:
    """Approve a plan that is waiting under `--approve-plan`, and continue the issue."""
    converse_and_conclude(steer(issue, temporal, approve), temporal, as_json)
