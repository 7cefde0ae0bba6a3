"""A run's issues as a grid that fits the terminal."""

from collections.abc import Sequence

from earnest.views.board import Row
from earnest.views.format import dollars, duration
from earnest.views.summaries import tally, tone_of
from earnest.views.table import Cell, Column, clipped, paint, table

_STAGES = [Column(heading, "^") for heading in ("Plan", "Code", "Check", "Review")]
_FIGURES = [Column(heading, ">") for heading in ("Round", "Time", "Cost")]
_WIDTH_FOR_FIGURES = 72
_SIGNS = {"dim": "·", "good": "✓", "doubtful": "!", "bad": "✗"}
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_INDENT = "  └ "
_FRAME_LINES = 3
"""A blank line, the heading and the totals."""

FRAME_SECONDS = 0.25


def grid(rows: Sequence[Row], now: float, width: int, height: int) -> list[str]:
    shown = _fitting(rows, height - _FRAME_LINES)
    issue = Column(f"Issue ({len(shown)} of {len(rows)})" if len(shown) < len(rows) else "Issue", most=50)
    columns = [issue, *_STAGES, Column("State"), *(_FIGURES if width >= _WIDTH_FOR_FIGURES else ())]
    heading, *lines = table(columns, [_cells(row, now)[: len(columns)] for row in shown], width)
    body = [text for row, line in zip(shown, lines, strict=True) for text in (line, *_note(row, now, width))]
    cost = dollars(sum(row.summary.cost_usd for row in rows))
    totals = " · ".join(filter(None, [cost, tally(row.summary for row in rows)]))
    return ["", heading, *body, paint(clipped(totals, width), "dim")]


def _fitting(rows: Sequence[Row], room: int) -> list[Row]:
    """As many as there is room for, those that matter most, in the order of the run."""
    chosen = set()
    for row in sorted(rows, key=_importance):
        room -= 1 + _has_note(row)
        if room < 0:
            break
        chosen.add(row.summary.id)
    return [row for row in rows if row.summary.id in chosen]


def _importance(row: Row) -> tuple[int, float]:
    state = row.summary.state
    if state in ("running", "waiting"):
        return (0 if state == "running" else 1), 0
    return (3, 0) if state == "queued" else (2, -row.summary.updated_at)


def _cells(row: Row, now: float) -> list[Cell | str]:
    summary, elapsed = row.summary, row.elapsed(now)
    spinner = _SPINNER[int(now / FRAME_SECONDS) % len(_SPINNER)]
    return [
        Cell(f"#{summary.id} {summary.title}", "dim" if summary.state == "queued" else "plain"),
        *(Cell(_SIGNS.get(mark, spinner), mark) for mark in row.marks().values()),
        Cell(summary.state, tone_of(summary.state)),
        "" if elapsed is None else str(summary.iteration),
        "" if elapsed is None else duration(elapsed),
        dollars(summary.cost_usd),
    ]


def _has_note(row: Row) -> bool:
    return row.summary.state in ("running", "waiting", "halted")


def _note(row: Row, now: float, width: int) -> list[str]:
    if not _has_note(row):
        return []
    silence = f"silent for {duration(now - row.last_active_at)}; " if row.is_stalled(now) else ""
    text = clipped(silence + row.doing(now), width - len(_INDENT))
    return [paint(_INDENT, "dim") + paint(text, "doubtful" if silence else "plain")]
