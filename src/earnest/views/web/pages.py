"""The pages about all issues: the board and the figures. They read the journal on each visit."""

from datetime import date, datetime, timedelta
from functools import lru_cache
from pathlib import Path

from starlette.exceptions import HTTPException

from earnest.core.summary import ACTIVE, CLOSED, WAITS_FOR_PERSON, Summary
from earnest.journal.journal import Journal
from earnest.journal.stats import Stats, stats
from earnest.views.board import row_of
from earnest.views.web.charts import charts
from earnest.views.web.rendering import Page
from earnest.views.web.visit import Visit

_NEEDS_YOU = "Needs you"
_LANES = {
    _NEEDS_YOU: {"needs_review", "blocked", "failed", "halted", "interrupted"},
    "Under way": ACTIVE,
    "Ready to merge": {"ready"},
    "Planned": {"planned"},
    "Closed": CLOSED,
}
_MOST_IN_A_LANE = 50
_BOARD_DAYS = 14
_PERIODS = {"7d": 7, "30d": 30, "90d": 90}


def board(visit: Visit) -> Page:
    summaries = sorted(visit.journal.summaries.recent(), key=_place)
    most = None if "all" in visit.request.query_params else _MOST_IN_A_LANE
    lanes = [
        (name, [row_of(visit.journal, summary) for summary in members[:most]], len(members))
        for name in _LANES
        if (members := [summary for summary in summaries if _lane(summary) == name])
    ]
    found = _all_time(visit)
    return Page("board", {"lanes": lanes, "stats": found, "charts": charts(found.by_day, _BOARD_DAYS)})


def _lane(summary: Summary) -> str:
    if summary.reason in WAITS_FOR_PERSON:
        return _NEEDS_YOU
    return next(name for name, states in _LANES.items() if summary.state in states)


def _place(summary: Summary) -> tuple[bool, float]:
    """The latest submission first, and then the queue in its order. So rows stay put while a run goes on."""
    is_queued = summary.state == "queued"
    return is_queued, summary.submitted_at if is_queued else -summary.submitted_at


def figures(visit: Visit) -> Page:
    period, first_day = visit.request.query_params.get("since"), None
    if period is not None and period not in _PERIODS:
        raise HTTPException(400, f"`since` is one of {', '.join(_PERIODS)}.")
    if period:
        days = _PERIODS[period]
        first_day = date.today() - timedelta(days - 1)
        found = stats(visit.journal, datetime.combine(first_day, datetime.min.time()).timestamp())
    else:
        found = _all_time(visit)
        age = (date.today() - date.fromisoformat(found.by_day[0].name)).days + 1 if found.by_day else 0
        days = min(max(age, _BOARD_DAYS), max(_PERIODS.values()))
    periods = {"periods": _PERIODS, "period": period, "first_day": first_day}
    return Page("stats", {"stats": found, "charts": charts(found.by_day, days), **periods})


def _all_time(visit: Visit) -> Stats:
    active = tuple(summary.state for summary in visit.journal.summaries.in_states(ACTIVE))
    return _stats_as_of(visit.repository.state_dir, visit.journal.last_seq(), active)


@lru_cache(maxsize=1)
def _stats_as_of(state_dir: Path, _last_seq: int, _active: tuple[str, ...]) -> Stats:
    """Cached: they read the whole history, and the board is rendered each second while an agent works."""
    with Journal(state_dir) as journal:
        return stats(journal)
