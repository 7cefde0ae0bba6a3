"""What `answer`, `approve` and `revise` share, and how `run` asks for them in place on a terminal."""

import sys
from collections.abc import Sequence
from functools import partial
from typing import NoReturn

import click

from earnest.app.runners import runner_for
from earnest.app.steer import MOST_BYTES, Act, answer, approve, job_to_steer, revise
from earnest.cli import dialogue
from earnest.cli.common import here
from earnest.cli.fleet import with_runner
from earnest.cli.session import conclude, session
from earnest.cli.signals import run_until_signal
from earnest.core.summary import WAITS_FOR_PERSON, Summary
from earnest.text.encoding import decode_text


def text_of(words: Sequence[str]) -> str:
    """The command's remaining arguments, or standard input for `-`."""
    if list(words) == ["-"]:
        return decode_text(sys.stdin.buffer.read(4 * MOST_BYTES), "Standard input")
    return " ".join(words)


def steer(reference: str, temporal: str | None, act: Act) -> list[Summary]:
    """Does it under the issue's original options."""
    repository = here()
    job = with_runner(temporal, repository, lambda runner: job_to_steer(runner, reference))

    async def work() -> list[Summary]:
        async with session(repository, job.overrides, needs_agent=temporal is None) as context:
            return await act(await runner_for(context, temporal), job.issue.id)

    return run_until_signal(work)


def converse_and_conclude(summaries: Sequence[Summary], temporal: str | None, as_json: bool) -> NoReturn:
    """On a terminal, first asks about each issue that waits. No lock or slot is held while it asks."""
    standing = {summary.id: summary for summary in summaries}
    if not as_json and dialogue.has_person():
        while waiting := next((s for s in standing.values() if s.reason in WAITS_FOR_PERSON), None):
            if (act := _ask(waiting, temporal)) is None:
                break
            standing |= {summary.id: summary for summary in steer(waiting.id, temporal, act)}
    conclude(list(standing.values()), as_json)


def _ask(summary: Summary, temporal: str | None) -> Act | None:
    """None if the person leaves it for later."""
    try:
        if summary.questions:
            return partial(answer, text=dialogue.ask_questions(summary))
        state = with_runner(temporal, here(), lambda runner: runner.state(summary.id))
        assert state, "the issue has just run"
        reply = dialogue.ask_for_approval(state)
    except click.Abort:  # Ctrl-C or Ctrl-D.
        click.echo(err=True)
        return None
    if isinstance(reply, str):
        return partial(revise, text=reply)
    return approve if reply else None
