"""A person's messages to an issue that another process is running, and what became of them."""

import uuid
from collections.abc import Callable, Iterable
from typing import NamedTuple

from earnest.core.events import Entry, MessageAnswered, MessageRelayed, MessageSent, MessageType
from earnest.core.summary import ACTIVE, Summary
from earnest.errors import EarnestError
from earnest.journal.follow import follow
from earnest.journal.journal import Journal

MOST_BYTES = 16 * 1024


class Exchange(NamedTuple):
    """A user's message, and what became of it."""

    message: MessageSent
    sent_at: float
    relayed: MessageRelayed | None = None
    answer: str | None = None


def send(journal: Journal, issue: Summary, kind: MessageType, message: str) -> Entry:
    text = message.encode(errors="replace").strip()
    if len(text) > MOST_BYTES:
        raise EarnestError(
            f"The message is over {MOST_BYTES // 1024} KB.", "Shorten it, or put the long part in the issue."
        )
    if not text and kind != "abort":
        raise EarnestError(
            "The message is empty.", f'Write it like `earnest prompt {issue.id} "How far are you?"`.'
        )
    if issue.fleet:
        raise EarnestError(
            f"Issue {issue.id} belongs to the fleet at {issue.fleet}, where messages do not reach.",
            f"Comment on the issue, or use `earnest revise {issue.id}` once it has stopped.",
        )
    if issue.state not in ACTIVE:
        raise EarnestError(
            f"Issue {issue.id} is not running: it is {issue.state}.",
            f"`earnest status {issue.id}` says what to do next. To change the work, use `earnest revise`.",
        )
    return journal.history(issue.id).append(MessageSent(uuid.uuid4().hex[:8], kind, text.decode()))


def exchanges(entries: Iterable[Entry]) -> list[Exchange]:
    found: dict[str, Exchange] = {}
    for entry in entries:
        match entry.event:
            case MessageSent() as message:
                found[message.id] = Exchange(message, entry.at)
            case MessageRelayed() as relayed if relayed.id in found:
                found[relayed.id] = found[relayed.id]._replace(relayed=relayed)
            case MessageAnswered(message_id, text) if message_id in found:
                found[message_id] = found[message_id]._replace(answer=text)
    return list(found.values())


def wait_for(journal: Journal, sent: Entry, enough: Callable[[Exchange], bool], seconds: float) -> Exchange:
    """Waits until `enough` holds, the issue stops or the time is up, and returns the exchange."""
    entries = [sent]
    for news in follow(journal, sent.issue, sent.seq, seconds):
        entries += news
        if enough(exchanges(entries)[0]):
            break
    return exchanges(entries)[0]
