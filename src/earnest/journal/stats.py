"""What the history adds up to. An issue counts once, in the state that `status` shows for it."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import msgspec

from earnest.core.record import Record
from earnest.core.summary import ACTIVE, DELIVERED
from earnest.core.usage import Usage
from earnest.journal.journal import Journal

CHECKS = "checks"
"""A pseudo-phase for the time that Earnest's own checks took."""

_SUCCEEDED = DELIVERED | {"merged"}
_FINISHED = _SUCCEEDED | {"blocked", "failed", "abandoned"}
_QUARTER_HOUR = 900
# Reading in the table's own order beats sorting what an index finds.
_FACTS = """
    SELECT issue, at, body FROM events NOT INDEXED
    WHERE kind IN ('called', 'checked', 'failed', 'ended')
       OR kind = 'engaged' AND instr(body, '"escalated_from"')
    ORDER BY seq
"""


class Spending(Record, frozen=True, omit_defaults=False):
    """The calls, time and cost of a group of agent calls."""

    calls: int = 0
    failed_calls: int = 0
    seconds: float = 0.0
    tokens: int = 0
    cost_usd: float = 0.0


class Outcomes(Record, frozen=True, omit_defaults=False):
    """How a group of issues ended."""

    issues: int = 0
    finished: int = 0
    """Not those that are under way, halted or only planned."""
    delivered: int = 0
    first_pass: int = 0
    """Delivered without going back to the coder, and without being blocked first."""
    success_rate: float | None = None
    """Of those that are finished, as is the next. None when there are none."""
    first_pass_rate: float | None = None


class Group(Record, frozen=True):
    """The calls of one phase, executor, label or day, and the issues that they were for."""

    name: str
    outcomes: Outcomes
    spending: Spending


class Escalation(Record, frozen=True):
    """The issues that needed a fix, by whether any of their calls then ran at a raised effort."""

    escalated: Outcomes
    not_escalated: Outcomes


class Stats(Record, frozen=True):
    """All that `earnest stats` shows."""

    outcomes: Outcomes
    spending: Spending
    states: dict[str, int]
    failures: dict[str, int]
    """Failed attempts by kind, commonest first."""
    reasons: dict[str, int]
    """Why issues are blocked, halted or failed now, commonest first."""
    by_phase: tuple[Group, ...]
    by_executor: tuple[Group, ...]
    by_label: tuple[Group, ...]
    by_day: tuple[Group, ...]
    """Oldest first, named by local date. An issue's outcome counts on the last day of work on it."""
    escalation: Escalation


class _Status(msgspec.Struct, gc=False):
    """The part of a summary that counts."""

    id: str
    state: str
    reason: str | None = None
    labels: tuple[str, ...] = ()
    submitted_at: float = 0.0


class _Failure(msgspec.Struct, gc=False):
    kind: str


class _Ending(msgspec.Struct, gc=False):
    state: str
    reason: str | None = None


class _Fact(msgspec.Struct, gc=False):
    """The few fields that are counted, of any event. Leaving the rest undecoded is what makes this quick."""

    event: str
    phase: str | None = None
    executor: str | None = None
    seconds: float = 0.0
    usage: Usage = Usage()
    failure: _Failure | None = None
    ending: _Ending | None = None
    escalated_from: str | None = None
    at: float = 0.0


@dataclass(slots=True)
class _Activity:
    summary: _Status
    work: list[_Fact] = field(default_factory=list)
    """Calls, checks and failures within the period."""
    worked_at: float = 0.0
    has_ended: bool = False
    was_delivered: bool = False
    was_blocked: bool = False
    needed_fix: bool = False
    escalated: bool = False


def stats(journal: Journal, since: float | None = None, label: str | None = None) -> Stats:
    """Of the issues that were worked on from `since` (epoch seconds), and of the calls from then on."""
    activities = _activities(journal, since or 0, label)
    summaries = [activity.summary for activity in activities]
    work = [fact for activity in activities for fact in activity.work]
    fixed = [activity for activity in activities if activity.needed_fix]
    return Stats(
        outcomes=_outcomes(activities),
        spending=_spending(work),
        states=_tally(summary.state for summary in summaries),
        failures=_tally(fact.failure.kind for fact in work if fact.failure),
        reasons=_tally(
            s.reason for s in summaries if s.reason and s.state in ("blocked", "halted", "failed")
        ),
        by_phase=_by_call(activities, lambda fact: CHECKS if fact.event == "checked" else fact.phase),
        by_executor=_by_call(activities, lambda fact: fact.executor),
        by_label=_by_label(activities),
        by_day=_by_day(activities),
        escalation=Escalation(
            _outcomes([activity for activity in fixed if activity.escalated]),
            _outcomes([activity for activity in fixed if not activity.escalated]),
        ),
    )


def _activities(journal: Journal, since: float, label: str | None) -> list[_Activity]:
    try:
        activities = {
            standing.id: _Activity(standing)
            for standing in _statuses(journal)
            if label is None or label.casefold() in map(str.casefold, standing.labels)
        }
        decode = msgspec.json.Decoder(_Fact).decode
        for issue, at, body in journal.database.rows(_FACTS):
            if activity := activities.get(issue):
                fact = decode(body)
                fact.at = at
                _add_event(activity, fact, since)
    except msgspec.DecodeError as error:
        raise journal.database.damaged(error) from error
    for activity in activities.values():
        activity.worked_at = activity.worked_at or activity.summary.submitted_at
    return [activity for activity in activities.values() if activity.worked_at >= since]


def _statuses(journal: Journal) -> Iterator[_Status]:
    """Only `Summaries` can tell which of the active issues were interrupted."""
    active = {summary.id: summary.state for summary in journal.summaries.in_states(ACTIVE)}
    decode = msgspec.json.Decoder(_Status).decode
    for (body,) in journal.database.rows("SELECT body FROM summaries"):
        standing = decode(body)
        standing.state = active.get(standing.id, standing.state)
        yield standing


def _add_event(activity: _Activity, fact: _Fact, since: float) -> None:
    if fact.ending:
        # Running a finished issue again ends it again, which is no work.
        activity.worked_at = activity.worked_at if activity.has_ended else fact.at
        activity.has_ended = True
        is_rejected = fact.ending.state == "blocked" and fact.ending.reason != "DEPENDENCY"
        activity.was_blocked |= is_rejected and not activity.was_delivered
        activity.was_delivered |= fact.ending.state in _SUCCEEDED
    elif fact.escalated_from:
        activity.escalated = True
    else:
        activity.worked_at = fact.at
        activity.needed_fix |= fact.phase == "loop" and not activity.was_delivered
        if fact.at >= since:
            activity.work.append(fact)


def _outcomes(activities: Sequence[_Activity]) -> Outcomes:
    finished = [activity for activity in activities if activity.summary.state in _FINISHED]
    delivered = [activity for activity in finished if activity.summary.state in _SUCCEEDED]
    first_pass = sum(not (activity.needed_fix or activity.was_blocked) for activity in delivered)
    rates = [round(count / len(finished), 4) if finished else None for count in (len(delivered), first_pass)]
    return Outcomes(len(activities), len(finished), len(delivered), first_pass, *rates)


def _spending(work: Iterable[_Fact]) -> Spending:
    calls = failed_calls = tokens = 0
    seconds = cost_usd = 0.0
    for fact in work:
        seconds += fact.seconds
        if fact.executor:
            calls += 1
            failed_calls += fact.failure is not None
            tokens += fact.usage.input_tokens + fact.usage.output_tokens
            cost_usd += fact.usage.cost_usd
    return Spending(calls, failed_calls, round(seconds, 3), tokens, round(cost_usd, 6))


def _tally(names: Iterable[str]) -> dict[str, int]:
    return dict(Counter(names).most_common())


def _by_call(activities: Sequence[_Activity], name_of: Callable[[_Fact], str | None]) -> tuple[Group, ...]:
    work: dict[str, list[_Fact]] = defaultdict(list)
    served: dict[str, dict[str, _Activity]] = defaultdict(dict)
    for activity in activities:
        for fact in activity.work:
            if name := name_of(fact):
                work[name].append(fact)
                served[name][activity.summary.id] = activity
    return _costliest_first(Group(n, _outcomes(list(served[n].values())), _spending(work[n])) for n in work)


def _by_label(activities: Sequence[_Activity]) -> tuple[Group, ...]:
    labelled: dict[str, list[_Activity]] = defaultdict(list)
    for activity in activities:
        for label in set(activity.summary.labels):
            labelled[label].append(activity)
    return _costliest_first(
        Group(label, _outcomes(members), _spending([fact for activity in members for fact in activity.work]))
        for label, members in labelled.items()
    )


def _by_day(activities: Sequence[_Activity]) -> tuple[Group, ...]:
    work: dict[str, list[_Fact]] = defaultdict(list)
    last_worked: dict[str, list[_Activity]] = defaultdict(list)
    for activity in activities:
        last_worked[_day(activity.worked_at // _QUARTER_HOUR)].append(activity)
        for fact in activity.work:
            work[_day(fact.at // _QUARTER_HOUR)].append(fact)
    days = sorted({*work, *last_worked})
    return tuple(Group(day, _outcomes(last_worked[day]), _spending(work[day])) for day in days)


@lru_cache(maxsize=64)
def _day(quarter_hour: float) -> str:
    """In every time zone a day starts on a quarter of an hour, so neighbours can share the answer."""
    return time.strftime("%Y-%m-%d", time.localtime(quarter_hour * _QUARTER_HOUR))


def _costliest_first(groups: Iterable[Group]) -> tuple[Group, ...]:
    return tuple(sorted(groups, key=lambda g: (-g.spending.cost_usd, -g.spending.seconds, g.name)))
