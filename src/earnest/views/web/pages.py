"""What each page shows. All of it is read from the journal, the logs and git on each visit."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache
from itertools import groupby
from pathlib import Path

import anyio.from_thread
from starlette.exceptions import HTTPException
from starlette.requests import Request

from earnest.core.record import digest
from earnest.core.summary import ACTIVE, CLOSED
from earnest.errors import EarnestError
from earnest.git.bounded_diff import bounded_diff
from earnest.git.repository import Repository
from earnest.journal.journal import Journal
from earnest.journal.log_files import log_files, none_such, read_report
from earnest.journal.stats import Stats, stats
from earnest.reports.evidence import evidence_markdown
from earnest.views.board import Row, row_of
from earnest.views.timeline import day, log_text, timeline
from earnest.views.web.charts import charts
from earnest.views.web.patches import patches
from earnest.views.web.rendering import Page

_LANES = {
    "Under way": ACTIVE,
    "Needs you": {"needs_review", "blocked", "failed", "halted", "interrupted"},
    "Ready to merge": {"ready"},
    "Planned": {"planned"},
    "Closed": CLOSED,
}
_MOST_IN_A_LANE = 50
_BOARD_DAYS = 14
_PERIODS = {"7d": 7, "30d": 30, "90d": 90}
_MOST_DIFF_BYTES = 300_000
_MOST_LOG_BYTES = 200_000


@dataclass(frozen=True)
class Visit:
    """One request to the dashboard, with the repository and its journal."""

    repository: Repository
    journal: Journal
    request: Request

    def issue(self) -> Row:
        issue = self.request.path_params["issue"]
        if summary := self.journal.summaries.of(issue):
            return row_of(self.journal, summary)
        raise HTTPException(404, f"Earnest has not run {issue} here.")

    def all_time(self) -> Stats:
        active = tuple(summary.state for summary in self.journal.summaries.in_states(ACTIVE))
        return _stats_as_of(self.repository.state_dir, self.journal.last_seq(), active)


@lru_cache(maxsize=1)
def _stats_as_of(state_dir: Path, _last_seq: int, _active: tuple[str, ...]) -> Stats:
    """They read the whole history, and an agent's activity alone has a page rendered each second."""
    with Journal(state_dir) as journal:
        return stats(journal)


def board(visit: Visit) -> Page:
    # By when they were submitted, so that rows keep their places while a run goes on.
    summaries = sorted(visit.journal.summaries.recent(), key=lambda s: (s.state == "queued", -s.submitted_at))
    most = None if "all" in visit.request.query_params else _MOST_IN_A_LANE
    lanes = [
        (name, [row_of(visit.journal, summary) for summary in members[:most]], len(members))
        for name, states in _LANES.items()
        if (members := [summary for summary in summaries if summary.state in states])
    ]
    found = visit.all_time()
    return Page("board", {"lanes": lanes, "stats": found, "charts": charts(found.by_day, _BOARD_DAYS)})


def figures(visit: Visit) -> Page:
    period = visit.request.query_params.get("since")
    if period is not None and period not in _PERIODS:
        raise HTTPException(400, f"`since` is one of {', '.join(_PERIODS)}.")
    if period:
        days = _PERIODS[period]
        first = datetime.combine(date.today() - timedelta(days - 1), datetime.min.time())
        found = stats(visit.journal, first.timestamp())
    else:
        found = visit.all_time()
        age = (date.today() - date.fromisoformat(found.by_day[0].name)).days + 1 if found.by_day else 0
        days = min(max(age, _BOARD_DAYS), max(_PERIODS.values()))
    shown = {"stats": found, "charts": charts(found.by_day, days), "periods": _PERIODS, "period": period}
    return Page("stats", shown)


def overview(visit: Visit) -> Page:
    issue = visit.issue()
    days = groupby(timeline(visit.journal.entries(issue.summary.id)), key=lambda line: day(line.at))
    return Page("overview", {"issue": issue, "days": days, "evidence": _evidence(issue)})


def _evidence(issue: Row) -> str:
    """The report once the run has ended; until then, or without one, what the checks showed."""
    if issue.state.ending:
        with suppress(EarnestError):
            return read_report(issue.summary)
    evidence = issue.state.current_evidence
    return evidence_markdown(evidence) if evidence else ""


def diff(visit: Visit) -> Page:
    issue, repository = visit.issue(), visit.repository
    revision = issue.state.branch.revision
    if revision is None or not anyio.from_thread.run(repository.commit_of, revision.head):
        return Page("diff", {"issue": issue, "diff": None})
    change = anyio.from_thread.run(
        bounded_diff, repository.git, revision.base, revision.head, _MOST_DIFF_BYTES
    )
    return Page("diff", {"issue": issue, "diff": change, "patches": patches(change.text)})


def logs(visit: Visit) -> Page:
    issue = visit.issue()
    listed = sorted(log_files(visit.journal, issue.summary.id), key=lambda file: file.kind != "stream")
    # A visitor picks from this list, and never names a path.
    files = {digest(file.path): file for file in listed}
    chosen = visit.request.query_params.get("file") or next(iter(files), None)
    if chosen and chosen not in files:
        raise HTTPException(404, none_such(listed).cause)
    text = log_text(files[chosen], _MOST_LOG_BYTES) if chosen else ""
    shown = {"files": files, "chosen": chosen, "text": text, "most_bytes": _MOST_LOG_BYTES}
    return Page("logs", {"issue": issue, **shown})
