"""`earnest worktree`."""

from pathlib import Path

import click

from earnest.cli.common import here, json_option, print_json, summaries_of
from earnest.cli.completion import complete_issue
from earnest.engine.lookup import known_summary
from earnest.errors import EarnestError


@click.command("worktree")
@click.argument("issue", shell_complete=complete_issue)
@json_option
def command(issue: str, as_json: bool) -> None:
    """Print the path of an issue's worktree, as in `cd "$(earnest worktree 12)"`."""
    summary = known_summary(summaries_of(here()), issue)
    if not summary.worktree or not Path(summary.worktree).is_dir():
        raise EarnestError(f"Issue {summary.id} has no worktree now.", "Running it again makes one.")
    if as_json:
        print_json({"id": summary.id, "worktree": summary.worktree, "branch": summary.branch})
    else:
        click.echo(summary.worktree)
