"""The SQLite file: opening it, its schema, and explaining its errors. `status` needs nothing heavier."""

import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from earnest.errors import EarnestError

FILE_NAME = "journal.db"
_BUSY_SECONDS = 30


def _events_and_summaries(db: sqlite3.Connection) -> None:
    db.execute(
        "CREATE TABLE events (seq INTEGER PRIMARY KEY, issue TEXT NOT NULL, at REAL NOT NULL,"
        " kind TEXT NOT NULL, body TEXT NOT NULL)"
    )
    db.execute("CREATE INDEX events_by_issue ON events (issue)")
    db.execute("CREATE INDEX events_by_kind ON events (kind)")
    db.execute(
        "CREATE TABLE summaries (issue TEXT PRIMARY KEY, seq INTEGER NOT NULL, state TEXT NOT NULL,"
        " body TEXT NOT NULL, activity TEXT)"
    )
    db.execute("CREATE INDEX summaries_by_seq ON summaries (seq)")
    db.execute("CREATE INDEX summaries_by_state ON summaries (state)")


def _requests_and_challenges(db: sqlite3.Connection) -> None:
    """No table changes. The version keeps out an older Earnest, which would ignore a person's requests."""


MIGRATIONS: tuple[Callable[[sqlite3.Connection], None], ...] = (
    _events_and_summaries,
    _requests_and_challenges,
)
"""The schema's version is how many of these have run. Add to the end, and never change one."""


class Database:
    """The file is made by the first write, so that a command which only reads changes nothing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._db: sqlite3.Connection | None = None

    def close(self) -> None:
        if self._db:
            self._db.close()
            self._db = None

    def rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        if self._db is None and not self.path.exists():
            return []
        with self._explained():
            return self._connection().execute(query, values).fetchall()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        with self._explained(), self._connection() as db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    def damaged(self, cause: object) -> EarnestError:
        return EarnestError(
            f"The journal {self.path} is damaged: {cause}.",
            f"Your branches and worktrees are intact. Move {FILE_NAME}* aside to start a new history; "
            f"`sqlite3 {FILE_NAME} .recover` can often save the old one.",
            kind="store",
        )

    def _connection(self) -> sqlite3.Connection:
        if self._db is None:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            db = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None)
            db.row_factory = sqlite3.Row
            if self._version(db) < len(MIGRATIONS):
                self._migrate(db)
            # A kill loses nothing in this mode; a power cut can lose the last events, whose steps are redone.
            db.execute("PRAGMA synchronous = NORMAL")
            db.execute("PRAGMA wal_autocheckpoint = 4000")  # Each checkpoint waits for the disk twice.
            self._db = db
        return self._db

    def _version(self, db: sqlite3.Connection) -> int:
        version: int = db.execute("PRAGMA user_version").fetchone()[0]
        if version > len(MIGRATIONS):
            raise EarnestError(
                f"The journal {self.path} was written by a newer Earnest (schema {version}; "
                f"this one knows {len(MIGRATIONS)}).",
                "Upgrade Earnest. The journal was not changed.",
                kind="store",
            )
        return version

    def _migrate(self, db: sqlite3.Connection) -> None:
        _use_write_ahead_log(db)
        with db:
            db.execute("BEGIN IMMEDIATE")
            for migration in MIGRATIONS[self._version(db) :]:
                migration(db)
            db.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.OperationalError, OSError) as error:
            if "no such" in str(error):
                raise self.damaged(error) from error
            raise EarnestError(
                f"The journal {self.path} cannot be used: {error}.",
                "Free some disk space or mend the folder's permissions, then run `earnest resume`. "
                "The work so far is kept in its worktree.",
                kind="store",
            ) from error
        except sqlite3.DatabaseError as error:
            raise self.damaged(error) from error


def _use_write_ahead_log(db: sqlite3.Connection) -> None:
    """SQLite does not wait for this switch when two processes make the file at once."""
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
