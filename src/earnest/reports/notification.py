"""The words of a notification, for chat services and the desktop."""

import html
import re

from earnest.core.summary import Summary
from earnest.reports.advice import next_action
from earnest.system.public_text import publishable
from earnest.text.phrases import shortened
from earnest.text.terminal import one_line, printable

_LONGEST_LINE = 300
# Chat services act on `@channel` and `[text](address)`, and share no way to escape them.
_ACTIVE_IN_CHAT = re.compile(r"(?<=@)(?=\w)|(?<=\])(?=\()")


def entry(summary: Summary) -> dict[str, object]:
    """The issue's JSON entry, as `run --json` prints it."""
    return {**summary.as_json(), "next_action": next_action(summary)}


def headline(summary: Summary) -> str:
    reason = f" ({summary.reason})" if summary.reason and summary.state != "ready" else ""
    return f"Earnest: #{summary.id} {summary.state}{reason}"


def body(summary: Summary) -> str:
    lines = map(one_line, (summary.title, summary.detail))
    cut = (shortened(line, _LONGEST_LINE) for line in lines if line)
    return "\n".join([*cut, printable(next_action(summary))])


def chat_text(summary: Summary) -> str:
    """The text for a chat service.

    It has no secret or local path, and cannot mention anyone or hide a link.
    """
    # Redact before long lines are cut, since half a secret would not be recognised.
    summary = summary._replace(title=publishable(summary.title), detail=publishable(summary.detail))
    text = publishable(f"{headline(summary)}\n{body(summary)}")
    return _ACTIVE_IN_CHAT.sub("\u200b", html.escape(text, quote=False))
