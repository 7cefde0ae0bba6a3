"""When an issue's ending is worth a notification."""

from collections.abc import Sequence

from earnest.core.events import Called, Ended, Entry
from earnest.core.summary import Summary


def calls_for_person(summary: Summary) -> bool:
    """Whether to notify: the issue was delivered, or cannot continue without a person."""
    if summary.state == "planned":
        return summary.reason == "AWAITING_APPROVAL"
    goes_on = summary.resume_at is not None or summary.reason == "DEPENDENCY"
    return summary.state in ("ready", "needs_review", "blocked", "halted", "failed") and not goes_on


def is_new_ending(entries: Sequence[Entry]) -> bool:
    """Whether the last entry is an ending that does more than repeat the one before."""
    *earlier, last = (entry.event for entry in entries)
    if not isinstance(last, Ended):
        return False
    for event in reversed(earlier):
        if isinstance(event, Called):
            return True
        if isinstance(event, Ended):
            return _gist(event) != _gist(last)
    return True


def _gist(ended: Ended) -> tuple[object, ...]:
    return ended.ending.state, ended.ending.reason, ended.ending.resume_at is None
