"""`earnest answer`."""

from functools import partial

import click

from earnest.app.steer import answer
from earnest.cli import dialogue
from earnest.cli.common import here, json_option
from earnest.cli.completion import complete_issue
from earnest.cli.display import display_flags
from earnest.cli.fleet import temporal_option, with_runner
from earnest.cli.steer import converse_and_conclude, steer, text_of


@click.command("answer")
@click.argument("issue", shell_complete=complete_issue)
@click.argument("text", nargs=-1)
@temporal_option
@display_flags
@json_option
def command(issue: str, text: tuple[str, ...], temporal: str | None, as_json: bool) -> None:
    """Answer the planner's questions, and go on with the issue.

    The planner runs again, and every later phase sees the answer. Give `-` to read it from standard input.
    Without TEXT, on a terminal, each question is asked in turn.
    """
    reply = text_of(text)
    if not text and dialogue.has_person():
        [summary] = with_runner(temporal, here(), lambda runner: runner.named([issue]))
        reply = dialogue.ask_questions(summary) if summary.questions else ""
    converse_and_conclude(steer(issue, temporal, partial(answer, text=reply)), temporal, as_json)
