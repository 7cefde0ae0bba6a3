"""Daily figures as stacked columns. Places are percentages, so a chart fits any width unscaled."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from earnest.journal.stats import Group, Outcomes, Spending
from earnest.views.format import count, dollars


@dataclass(frozen=True)
class Series:
    """One of the figures that a chart stacks."""

    name: str
    tone: str
    value: Callable[[Group], float]


@dataclass(frozen=True)
class Block:
    """One series' part of a column."""

    tone: str
    top: float
    height: float


@dataclass(frozen=True)
class Column:
    """One day of a chart."""

    day: str
    caption: str
    blocks: list[Block]


@dataclass(frozen=True)
class Chart:
    """A chart of daily figures."""

    title: str
    series: Sequence[Series]
    ceiling: str
    columns: list[Column]


_OUTCOMES = (
    Series("first pass", "good", lambda day: day.outcomes.first_pass),
    Series("after a fix", "mended", lambda day: day.outcomes.delivered - day.outcomes.first_pass),
    Series("not delivered", "bad", lambda day: day.outcomes.finished - day.outcomes.delivered),
)
_COST = (Series("", "now", lambda day: day.spending.cost_usd),)
_TOKENS = (Series("tokens", "now", lambda day: day.spending.tokens),)


def charts(by_day: Sequence[Group], days: int) -> list[Chart]:
    """Of the last `days`. Tokens stand in for cost where the agents report none."""
    known = {group.name: group for group in by_day}
    names = [(date.today() - timedelta(ago)).isoformat() for ago in reversed(range(days))]
    groups = [known.get(name) or Group(name, Outcomes(), Spending()) for name in names]
    spending = [group.spending for group in groups]
    unpriced = any(spent.tokens for spent in spending) and not any(spent.cost_usd for spent in spending)
    return [
        _chart("Outcomes by day", _OUTCOMES, groups, _whole),
        _chart("Tokens by day", _TOKENS, groups, _whole)
        if unpriced
        else _chart("Cost by day", _COST, groups, dollars),
    ]


def _chart(title: str, series: Sequence[Series], days: Sequence[Group], say: Callable[[float], str]) -> Chart:
    ceiling = _rounded_up(max(sum(one.value(day) for one in series) for day in days))
    return Chart(title, series, say(ceiling), [_column(series, day, ceiling, say) for day in days])


def _column(series: Sequence[Series], day: Group, ceiling: float, say: Callable[[float], str]) -> Column:
    blocks, told, top = [], [], 100.0
    for one in series:
        if value := one.value(day):
            height = 100 * value / ceiling
            top -= height
            blocks.append(Block(one.tone, round(top, 2), round(height, 2)))
            told.append(f"{say(value)} {one.name}".strip())
    when = date.fromisoformat(day.name)
    return Column(f"{when.day} {when:%b}", ", ".join(told) or "nothing", blocks)


def _rounded_up(value: float) -> float:
    """To one significant digit."""
    if not value:
        return 1
    unit = 10.0 ** math.floor(math.log10(value))
    return math.ceil(round(value / unit, 6)) * unit


def _whole(value: float) -> str:
    return count(round(value))
