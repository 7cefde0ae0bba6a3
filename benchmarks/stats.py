"""Times `earnest stats` on a made-up history of 10,000 issues.

.venv/bin/python benchmarks/stats.py
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from earnest.journal.journal import Journal
from tests.support.stories import Story

ISSUES = 10_000
EARNEST = str(Path(sys.executable).with_name("earnest"))


def fill(journal: Journal) -> None:
    """One issue that needed a fix, copied in SQL and spread over a year."""
    story = Story(journal, "0", labels=("bug",)).call("spec").call("exec").check("failed")
    story.call("loop").check().call("qa", "bo").end()
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?)"
    with journal.database.writing() as db:
        events = "SELECT i, at - i * 3000, kind, body FROM n, events ORDER BY i, seq"
        db.execute(f"{numbers} INSERT INTO events (issue, at, kind, body) {events}", (ISSUES,))
        summaries = "SELECT i, seq + i, state, json_set(body, '$.id', i || '') FROM n, summaries"
        db.execute(f"{numbers} INSERT INTO summaries (issue, seq, state, body) {summaries}", (ISSUES,))


def timed(folder: str) -> float:
    """Processor time, which other work on the machine disturbs least."""
    started = os.times()
    output = subprocess.check_output([EARNEST, "stats", "--json"], cwd=folder)
    assert json.loads(output)["outcomes"]["delivered"] == ISSUES
    ended = os.times()
    return ended.children_user + ended.children_system - started.children_user - started.children_system


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "init", "-q", folder], check=True)
        with Journal(Path(folder, ".git/earnest")) as journal:
            fill(journal)
        best = min(timed(folder) for _ in range(3))
    print(f"{ISSUES:,} issues: {best:.2f} s of processor time, the best of 3")


if __name__ == "__main__":
    main()
