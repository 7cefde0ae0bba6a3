"""Where issues stand, and what to do next. Light on imports, for `status`."""

from collections.abc import Sequence

import click

from earnest.core.advice import next_action
from earnest.core.inert import printable
from earnest.core.summary import Summary

COLOURS = {
    **dict.fromkeys(("ready", "merged", "planned"), "green"),
    **dict.fromkeys(("needs_review", "halted", "waiting", "interrupted"), "yellow"),
    **dict.fromkeys(("blocked", "failed"), "red"),
}


def summaries_json(summaries: Sequence[Summary]) -> dict[str, object]:
    return {"issues": [{**summary.as_json(), "next_action": next_action(summary)} for summary in summaries]}


def summaries_text(summaries: Sequence[Summary]) -> str:
    return "\n\n".join(map(_block, summaries))


def _block(summary: Summary) -> str:
    state = click.style(summary.state, fg=COLOURS.get(summary.state), bold=True)
    why = summary.reason or summary.step
    cost = f"  ${summary.cost_usd:.2f}" if summary.cost_usd else ""
    title = " ".join(printable(summary.title).split())
    head = f"#{summary.id} {title}  {state}{f' ({why})' if why else ''}{cost}"
    lines = [*printable(summary.detail).splitlines(), f"Next: {printable(next_action(summary))}"]
    return "\n".join([head, *(f"  {line}" for line in lines)])
