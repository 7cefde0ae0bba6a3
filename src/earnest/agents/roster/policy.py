"""The roster's rules, as pure functions."""

from collections.abc import Mapping, Sequence, Set
from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from earnest.config.schema import Executor, priority_for
from earnest.core.failures import Failure
from earnest.core.phases import Role
from earnest.core.record import Record
from earnest.core.retry import WAKE_MARGIN
from earnest.text.durations import parse_duration

Cause = Literal["paused", "usage_limit", "rate_limit", "outage", "billing", "auth"]

RATE_LIMITS_TO_EXCLUDE = 3
RATE_LIMIT_WINDOW = 600
_LATEST_CREDIBLE_RESET = 366 * 86400
_TEMPORARY: frozenset[Cause] = frozenset({"rate_limit", "outage"})


class Exclusion(Record, frozen=True):
    """Why an executor gets no calls, and until when."""

    executor: str
    cause: Cause
    until: float | None = None
    """Epoch seconds. None: until a person acts."""
    message: str = ""

    def __str__(self) -> str:
        what = "paused" if self.cause == "paused" else f"out ({self.cause.replace('_', ' ')})"
        if self.until is None:
            return what
        return f"{what} until {datetime.fromtimestamp(self.until).astimezone():%Y-%m-%d %H:%M %Z}"


def with_reset_time(failure: Failure, executor: Executor, now: float) -> Failure:
    """A usage limit always has a time at which it lifts."""
    if (failure.resets_at or now) - now > _LATEST_CREDIBLE_RESET:
        failure = replace(failure, resets_at=None)
    if failure.kind == "usage_limit" and failure.resets_at is None:
        return replace(failure, resets_at=now + parse_duration(executor.cooldown.usage_limit))
    return failure


def exclusion_after(failure: Failure, executor: Executor, now: float, rate_limits: int) -> Exclusion | None:
    """Only what is wrong with the service counts: never poor work, a timeout or a crash."""
    match failure.kind:
        case "usage_limit" if (failure.resets_at or now) <= now:
            # Its clock lags behind ours, or it gave the time to the minute.
            return Exclusion(executor.id, "rate_limit", now + WAKE_MARGIN, failure.message)
        case "usage_limit":
            until = failure.resets_at
        case "billing" | "auth":
            until = None
        case "outage":
            until = now + parse_duration(executor.cooldown.outage)
        case "rate_limit" if rate_limits >= RATE_LIMITS_TO_EXCLUDE:
            until = now + parse_duration(executor.cooldown.rate_limit)
        case _:
            return None
    return Exclusion(executor.id, failure.kind, until, failure.message)


def is_temporary(exclusion: Exclusion) -> bool:
    """Worth keeping an executor out for only while another can take its place; a lone one is retried."""
    return exclusion.cause in _TEMPORARY


def awaits_health(exclusion: Exclusion, executor: Executor) -> bool:
    return exclusion.cause == "outage" and executor.health is not None


def standing(recorded: Sequence[Exclusion], executor: Executor, now: float) -> Exclusion | None:
    """Of those in force, the one that ends last. An outage with a health URL is only ended by a probe."""
    estimate = now + parse_duration(executor.cooldown.outage)
    current = [replace(e, until=estimate) if awaits_health(e, executor) else e for e in recorded]
    in_force = [exclusion for exclusion in current if exclusion.until is None or exclusion.until > now]
    return max(in_force, key=lambda e: float("inf") if e.until is None else e.until, default=None)


def in_order(
    available: Sequence[Executor],
    role: Role,
    avoid: Sequence[Set[str]],
    prefer: str | None,
    last_leased: Mapping[str, int],
) -> list[Executor]:
    """The order of asking for a slot. A busy executor is worth waiting for; an avoided one comes last."""
    for group in avoid:
        available = [executor for executor in available if executor.id not in group] or available
    return sorted(available, key=lambda e: (priority_for(e, role), e.id != prefer, last_leased.get(e.id, 0)))


def exhaustion(role: Role, exclusions: Sequence[Exclusion]) -> Failure:
    """The failure to report when these exclusions cover every executor in the role."""
    reasons = "; ".join(
        f"{e.executor} is {e}" + (f": {e.message.rstrip('.')}" if e.message else "") for e in exclusions
    )
    message = f"No {role} is available: {reasons}."
    if returns := [exclusion.until for exclusion in exclusions if exclusion.until is not None]:
        return Failure("usage_limit", message, min(returns))
    for exclusion in exclusions:
        if exclusion.cause != "paused":
            return Failure(exclusion.cause, message)
    return Failure("usage_limit", f"{message} End a pause with `earnest roster resume ID`.")
