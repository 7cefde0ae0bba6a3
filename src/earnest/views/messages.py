"""A person's messages to a run, and the agents' answers."""

import textwrap

from earnest.core.events import Entry, MessageAnswered, MessageRelayed, MessageSent
from earnest.core.summary import iso_time
from earnest.engine.messages import Exchange
from earnest.text.terminal import printable
from earnest.views.table import paint
from earnest.views.timeline import clock, timeline


def exchange_json(exchange: Exchange) -> dict[str, object]:
    relayed = exchange.relayed
    return {
        "id": exchange.message.id,
        "type": exchange.message.type,
        "message": exchange.message.message,
        "sent_at": iso_time(exchange.sent_at),
        "delivered": relayed is not None,
        "mid_call": relayed.mid_call if relayed else None,
        "answer": exchange.answer,
    }


def message_text(entry: Entry) -> str | None:
    """In full, where the timeline has only a first line. None for other events."""
    match entry.event:
        case MessageSent(type=kind, message=message):
            return _passage(entry, f"your {kind}", message)
        case MessageRelayed():
            return paint(str(timeline([entry])[0]), "dim")
        case MessageAnswered(text=text):
            return _passage(entry, "the agent answers", text)
    return None


def _passage(entry: Entry, heading: str, text: str) -> str:
    head = paint(f"{clock(entry.at)} #{entry.issue} {heading}", "now")
    return f"{head}\n{textwrap.indent(printable(text), '  ')}".rstrip()
