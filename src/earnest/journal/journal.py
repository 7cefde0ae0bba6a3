"""The journal of events. An event and the summary that follows from it are written in one transaction."""

from __future__ import annotations

import json
import logging
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import Self

import msgspec

from earnest.core.events import Entry, Event, MessageAnswered, MessageRelayed, MessageSent
from earnest.core.record import tag_of
from earnest.core.reducer import apply, replay
from earnest.core.state import State
from earnest.core.summarize import summarize
from earnest.journal.database import FILE_NAME, Database
from earnest.journal.summaries import Summaries
from earnest.system.redaction import redact

Listener = Callable[[Entry, State], None]

_SUMMARIZE = """
    INSERT INTO summaries (issue, seq, state, body) VALUES (?, ?, ?, ?)
    ON CONFLICT (issue) DO UPDATE
    SET seq = excluded.seq, state = excluded.state, body = excluded.body,
        activity = CASE WHEN ? THEN activity END
"""
_decoder: msgspec.json.Decoder[Event] = msgspec.json.Decoder(Event)
_log = logging.getLogger(__name__)


class Journal:
    """The events of all of a repository's issues, in SQLite."""

    def __init__(self, state_dir: Path) -> None:
        self.database = Database(state_dir / FILE_NAME)
        self.summaries = Summaries(self.database)
        self._listeners: list[Listener] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    def subscribe(self, listener: Listener) -> None:
        """The listener gets each entry that this process appends. Its failures are only logged."""
        self._listeners.append(listener)

    def history(self, issue: str) -> History:
        return History(self, issue)

    def entries(self, issue: str | None = None, after: int = 0, kind: str | None = None) -> list[Entry]:
        wanted = {column: value for column, value in (("issue", issue), ("kind", kind)) if value is not None}
        narrowed = "".join(f" AND {column} = ?" for column in wanted)
        query = f"SELECT * FROM events WHERE seq > ?{narrowed} ORDER BY seq"
        return [self._entry(row) for row in self.database.rows(query, after, *wanted.values())]

    def last_seq(self) -> int:
        return next((row[0] for row in self.database.rows("SELECT max(seq) FROM events") if row[0]), 0)

    def forget(self, issue: str) -> None:
        """Only for a copy of a fleet's record, which is about to be copied again."""
        with self.database.writing() as db:
            db.execute("DELETE FROM events WHERE issue = ?", (issue,))
            db.execute("DELETE FROM summaries WHERE issue = ?", (issue,))

    def note_activity(self, issue: str, text: str) -> None:
        """Updates what the agent is doing now, which changes too often to be an event."""
        with self.database.writing() as db:
            db.execute("UPDATE summaries SET activity = ? WHERE issue = ?", (redact(text)[:200], issue))

    def _entry(self, row: sqlite3.Row) -> Entry:
        try:
            return Entry(row["seq"], row["issue"], row["at"], _decoder.decode(row["body"]))
        except msgspec.DecodeError as error:
            raise self.database.damaged(f"event {row['seq']} cannot be read ({error})") from error

    def announce(self, entry: Entry, state: State) -> None:
        for listener in self._listeners:
            try:
                listener(entry, state)
            except Exception as error:  # noqa: BLE001 (a listener is other people's code)
                _log.warning("A listener failed on event %d: %r", entry.seq, error)


class History:
    """One issue's events, and the state that they add up to."""

    def __init__(self, journal: Journal, issue: str) -> None:
        self.journal, self.issue = journal, issue
        self._state: State | None = None
        self._seq = 0
        self.refresh()

    @property
    def is_empty(self) -> bool:
        return self._state is None

    @property
    def state(self) -> State:
        assert self._state, f"issue {self.issue} has no events"
        return self._state

    def refresh(self) -> None:
        """Takes in what other processes appended."""
        if entries := self.journal.entries(self.issue, self._seq):
            self._state, self._seq = replay(entries, self._state), entries[-1].seq

    def append(self, event: Event, at: float | None = None) -> Entry:
        body = redact(_encoded(event))
        # Apply the stored form, not the given one, so that a later replay gives the same state.
        stored, at = _decoder.decode(body), at or time.time()
        with self.journal.database.writing() as db:
            self.refresh()
            row = (self.issue, at, tag_of(event), body)
            seq = db.execute("INSERT INTO events (issue, at, kind, body) VALUES (?, ?, ?, ?)", row).lastrowid
            assert seq
            self._state, self._seq = apply(self._state, stored, at), seq
            summary = summarize(self._state)
            is_message = isinstance(stored, MessageSent | MessageRelayed | MessageAnswered)
            summary_json = msgspec.json.encode(summary._asdict()).decode()
            db.execute(_SUMMARIZE, (self.issue, seq, summary.state, summary_json, is_message))
        entry = Entry(seq, self.issue, at, stored)
        self.journal.announce(entry, self._state)
        return entry


def _encoded(event: Event) -> str:
    try:
        return msgspec.json.encode(event).decode()
    except UnicodeEncodeError:  # It names a file whose name is not UTF-8.
        return json.dumps(msgspec.to_builtins(event), ensure_ascii=False).encode(errors="replace").decode()
