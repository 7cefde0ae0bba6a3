"""`earnest prompt`."""

import sys
from typing import get_args

import click

from earnest.cli.common import here, json_option, print_json
from earnest.cli.completion import complete_issue
from earnest.core.events import MessageType
from earnest.engine.lookup import known_summary
from earnest.engine.messages import MOST_BYTES, Exchange, send, wait_for
from earnest.journal.follow import is_active
from earnest.journal.journal import Journal
from earnest.text.terminal import printable
from earnest.views.messages import exchange_json

_SECONDS_TO_ACT = 5
"""How long the run is given to pass a message on, or to stop, before we say how things stand."""


@click.command("prompt")
@click.argument("issue", shell_complete=complete_issue)
@click.argument("message", default="")
@click.option(
    "--type",
    "kind",
    type=click.Choice(get_args(MessageType)),
    default="query",
    help="A query asks, a directive binds every later agent, abort stops the issue. [default: query]",
)
@click.option("--wait", type=click.IntRange(0), default=0, metavar="SECONDS", help="Wait for the answer.")
@json_option
def command(issue: str, message: str, kind: MessageType, wait: int, as_json: bool) -> None:
    """Send a message to an issue that is running. It cannot change the criteria.

    It goes in mid-phase where the agent can take it, and otherwise into the next call. With `-` the message
    is read from standard input. The exit code is 1 if what --wait waited for did not come.
    """
    if message == "-":
        message = sys.stdin.buffer.read(2 * MOST_BYTES).decode(errors="replace")
    with Journal(here().state_dir) as journal:
        summary = known_summary(journal.summaries, issue)
        sent = send(journal, summary, kind, message)
        if kind == "abort":
            exchange = wait_for(journal, sent, lambda _: False, wait or _SECONDS_TO_ACT)
            done = not is_active(journal, summary.id)
            click.echo(_of_abort(summary.id, done), err=as_json)
        else:
            agent = journal.history(summary.id).state.agent if summary.executor else None
            steers = agent is not None and agent.steers
            exchange = wait_for(journal, sent, lambda e: bool(e.relayed), _SECONDS_TO_ACT if steers else 0)
            click.echo(_of_delivery(exchange, summary.executor, steers), err=as_json or wait > 0)
            exchange = wait_for(journal, sent, lambda e: e.answer is not None, wait)
            done = exchange.answer is not None
            if not done:
                click.echo(_of_no_answer(journal, summary.id, wait), err=True)
            elif not as_json:
                click.echo(printable(exchange.answer or ""))
    if as_json:
        print_json({"issue": summary.id, **exchange_json(exchange)})
    sys.exit(1 if wait and not done else 0)


def _of_abort(issue: str, stopped: bool) -> str:
    if stopped:
        return f"Stopped. The work is kept, and `earnest resume {issue}` goes on with it."
    return f"Asked to stop, and not stopped yet. `earnest abort {issue}` forces it."


def _of_delivery(exchange: Exchange, executor: str | None, steers: bool) -> str:
    if exchange.relayed:
        return (
            "Delivered mid-phase."
            if exchange.relayed.mid_call
            else "Delivered with the call that just began."
        )
    if steers:
        return f"Queued: {executor} takes it mid-phase when it is ready, or else the next call does."
    why = f"{executor} cannot take messages mid-phase" if executor else "no agent is at work right now"
    return f"Queued for the next call: {why}."


def _of_no_answer(journal: Journal, issue: str, waited: int) -> str:
    if not is_active(journal, issue):
        return f"Issue {issue} stopped before an agent answered."
    return f"{f'No answer in {waited} s. ' if waited else ''}`earnest watch {issue}` follows the replies."
