"""An issue's record, as its workflow keeps it."""

from collections.abc import Iterable

import msgspec
from temporalio import workflow

from earnest.core.events import Entry, Event
from earnest.core.reducer import apply
from earnest.core.state import State
from earnest.core.summarize import summarize
from earnest.fleet.messages import STATUS_MEMO, Start, StatusMemo
from earnest.fleet.payloads import LARGEST

_LONGEST_DETAIL = 500
_MOST_CRITERIA = 50
_MOST_FINDINGS = 20


def status_memo(state: State, busy: bool) -> StatusMemo:
    """Cut to size, since the memo is stored again with each event."""
    summary = summarize(state)
    criteria = tuple(c._replace(text=c.text[:_LONGEST_DETAIL]) for c in summary.criteria[:_MOST_CRITERIA])
    detail, findings = summary.detail[:_LONGEST_DETAIL], summary.open_findings[:_MOST_FINDINGS]
    return StatusMemo(
        summary._replace(criteria=criteria, detail=detail, open_findings=findings)._asdict(), busy
    )


class EventLog:
    """An issue's events and state inside its workflow."""

    def __init__(self, start: Start) -> None:
        self.issue = start.issue
        self.entries: list[Entry] = []
        self._state: State | None = None
        self._add(start.entries)

    @property
    def state(self) -> State:
        assert self._state, "nothing is asked of an issue before its submission"
        return self._state

    def append(self, event: Event) -> None:
        self.extend([Entry(0, self.issue, workflow.time(), event)])

    def extend(self, entries: Iterable[Entry]) -> None:
        self._add(entries)
        self.publish(busy=True)

    def publish(self, busy: bool) -> None:
        workflow.upsert_memo({STATUS_MEMO: status_memo(self.state, busy)})

    def page(self, after: int) -> list[Entry]:
        """As many of the later entries as fit in one payload, and at least one."""
        page: list[Entry] = []
        size = 0
        for entry in self.entries[after:]:
            size += len(msgspec.json.encode(entry))
            if page and size > LARGEST:
                break
            page.append(entry)
        return page

    def _add(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self.entries.append(Entry(len(self.entries) + 1, self.issue, entry.at, entry.event))
            self._state = apply(self._state, entry.event, entry.at)
