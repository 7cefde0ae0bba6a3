"""Reads where issues stand, without replaying their events."""

import json
from collections.abc import Iterable
from pathlib import Path

from earnest.core.summary import ACTIVE, Summary, summary_from
from earnest.journal.database import Database
from earnest.system.locks import holder


def issue_lock(state_dir: Path, issue: str) -> Path:
    return state_dir / "locks" / f"{issue}.lock"


class Summaries:
    """Reads the journal's table of summaries."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def recent(self, limit: int | None = None) -> list[Summary]:
        return self._select("ORDER BY seq DESC LIMIT ?", -1 if limit is None else limit)

    def of(self, issue: str) -> Summary | None:
        storable = issue.encode(errors="replace").decode()  # It may be a file's name, in any encoding.
        return next(iter(self._select("WHERE issue = ?", storable)), None)

    def in_states(self, states: Iterable[str]) -> list[Summary]:
        """Oldest first. An interrupted issue is found under the active state that it was in."""
        return self._select(
            "WHERE state IN (SELECT value FROM json_each(?)) ORDER BY seq", json.dumps(list(states))
        )

    def _select(self, clause: str, *values: object) -> list[Summary]:
        rows = self._database.rows(f"SELECT body, activity FROM summaries {clause}", *values)
        try:
            found = [summary_from(json.loads(row["body"]) | {"activity": row["activity"]}) for row in rows]
        except (ValueError, TypeError) as error:
            raise self._database.damaged(error) from error
        return [self._with_interruption(summary) for summary in found]

    def _with_interruption(self, summary: Summary) -> Summary:
        """An active issue whose lock is free was interrupted: its process was killed."""
        is_ours = summary.state in ACTIVE and not summary.fleet
        if is_ours and not holder(issue_lock(self._database.path.parent, summary.id)):
            return summary._replace(state="interrupted", resume_at=None, activity=None)
        return summary
