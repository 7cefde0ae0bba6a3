"""The history's figures, for people and for spreadsheets."""

import csv
import io
import textwrap
from collections.abc import Mapping, Sequence

from msgspec.structs import asdict

from earnest.journal.stats import Escalation, Group, Outcomes, Spending, Stats
from earnest.text.terminal import one_line
from earnest.views.format import count, dollars, duration
from earnest.views.table import Column, stdout_width, table

_MOST_GROUPS = 15
_FORMULA_SIGNS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def stats_text(stats: Stats) -> str:
    outcomes, spending = stats.outcomes, stats.spending
    spent = [f"{count(spending.calls)} agent calls", duration(spending.seconds)]
    spent += [f"{count(spending.tokens)} tokens" if spending.tokens else "", dollars(spending.cost_usd)]
    facts = {
        "Issues": f"{outcomes.issues}: {_listed(stats.states)}",
        "Delivered": _share(outcomes.delivered, outcomes, " finished"),
        "First pass": _share(outcomes.first_pass, outcomes, " finished"),
        "Spent": ", ".join(filter(None, spent)),
        "Stopped by": _listed(stats.reasons),
        "Failures": _listed(stats.failures),
        "Escalation": _escalation(stats.escalation),
    }
    sections = [
        [_fact(name, text) for name, text in facts.items() if text],
        _table("Phase", stats.by_phase, with_outcomes=False),
        _table("Executor", stats.by_executor, with_outcomes=True),
        _table("Label", stats.by_label, with_outcomes=True),
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _fact(name: str, text: str) -> str:
    heading = f"{name:<12}"
    return textwrap.fill(text, stdout_width() or 1000, initial_indent=heading, subsequent_indent=" " * 12)


def _listed(counts: Mapping[str, int]) -> str:
    return one_line(", ".join(f"{number} {name}" for name, number in counts.items()))


def _share(part: int, of: Outcomes, noun: str = "") -> str:
    return f"{part} of {of.finished}{noun} ({part / of.finished:.0%})" if of.finished else ""


def _escalation(escalation: Escalation) -> str:
    raised, plain = escalation.escalated, escalation.not_escalated
    if not raised.finished:
        return ""
    against = f", and {_share(plain.delivered, plain)} without" if plain.finished else ""
    return f"after a fix, {_share(raised.delivered, raised)} delivered with it{against}"


def _table(heading: str, groups: Sequence[Group], with_outcomes: bool) -> list[str]:
    if not groups:
        return []
    headings = ["Calls", "Failed", "Time", "Tokens", "Cost"]
    headings += ["Issues", "Delivered", "1st pass"] if with_outcomes else []
    columns = [Column(heading, most=30), *(Column(name, ">") for name in headings)]
    lines = table(columns, [_row(group)[: len(columns)] for group in groups[:_MOST_GROUPS]], stdout_width())
    more = len(groups) - _MOST_GROUPS
    return [*lines, f"… and {more} more, in --csv and --json"] if more > 0 else lines


def _row(group: Group) -> list[str]:
    spent, outcomes = group.spending, group.outcomes
    calls, failed, tokens = (count(n) if n else "" for n in (spent.calls, spent.failed_calls, spent.tokens))
    rates = [
        "" if rate is None else f"{rate:.0%}" for rate in (outcomes.success_rate, outcomes.first_pass_rate)
    ]
    cost = dollars(spent.cost_usd)
    return [group.name, calls, failed, duration(spent.seconds), tokens, cost, count(outcomes.issues), *rates]


def stats_csv(stats: Stats) -> str:
    groups = {
        "total": [Group("", stats.outcomes, stats.spending)],
        "phase": stats.by_phase,
        "executor": stats.by_executor,
        "label": stats.by_label,
        "day": stats.by_day,
    }
    text = io.StringIO()
    columns = ["by", "name", *Outcomes.__struct_fields__, *Spending.__struct_fields__]
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    for by, members in groups.items():
        for group in members:
            name = _no_formula(group.name)
            writer.writerow({"by": by, "name": name, **asdict(group.outcomes), **asdict(group.spending)})
    return text.getvalue()


def _no_formula(name: str) -> str:
    """A spreadsheet runs a cell that starts like a formula, and some start a cell at each `;`."""
    parts = one_line(name).split(";")
    return ";".join(f"'{part}" if part.lstrip(' "').startswith(_FORMULA_SIGNS) else part for part in parts)
