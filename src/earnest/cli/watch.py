"""`earnest watch`."""

import click

from earnest.cli.common import here, json_option, print_json
from earnest.cli.completion import complete_issue
from earnest.core.summary import ACTIVE
from earnest.engine.lookup import known_summary
from earnest.engine.messages import exchanges
from earnest.journal.follow import follow
from earnest.journal.journal import Journal
from earnest.views.messages import exchange_json, message_text
from earnest.views.summaries import standing


@click.command("watch")
@click.argument("issue", shell_complete=complete_issue)
@json_option
def command(issue: str, as_json: bool) -> None:
    """Follow the replies to `earnest prompt`, until the issue stops."""
    with Journal(here().state_dir) as journal:
        summary = known_summary(journal.summaries, issue)
        if summary.state in ACTIVE:
            click.echo(f"Watching issue {summary.id}. Ctrl-C leaves it running.", err=True)
        for news in follow(journal, summary.id):
            for text in filter(None, map(message_text, news)):
                click.echo(text, err=as_json)
        summary = known_summary(journal.summaries, summary.id)
        messages = exchanges(journal.entries(summary.id))
    if as_json:
        print_json(
            {"issue": summary.id, "state": summary.state, "messages": list(map(exchange_json, messages))}
        )
        return
    unseen = sum(exchange.relayed is None and exchange.message.type != "abort" for exchange in messages)
    left = f" Messages that no agent has seen, kept for its next call: {unseen}." if unseen else ""
    click.echo(f"Issue {summary.id} is {standing(summary)}.{left}")
