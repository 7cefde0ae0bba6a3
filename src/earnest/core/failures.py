"""What each kind of failure leads to."""

from __future__ import annotations

from earnest.core.reasons import Reason
from earnest.core.record import Record
from earnest.core.summary import EndState
from earnest.errors import EarnestError, FailureKind


class Failure(Record, frozen=True):
    """Why a step failed."""

    kind: FailureKind
    message: str = ""
    resets_at: float | None = None
    """Epoch seconds at which a limit lifts, where that is known."""

    @staticmethod
    def of(error: EarnestError) -> Failure:
        return Failure(error.kind, str(error), error.resets_at)


class RetryPolicy(Record, frozen=True):
    """How often one kind of failure is retried, and how the issue ends after that."""

    pauses: tuple[int, ...] = ()
    """Seconds before each further attempt."""
    state: EndState = "failed"
    """How the issue ends when the attempts are spent."""
    reason: Reason | None = None
    """Default: the failure's kind."""
    lifts: bool = False
    """The failure is a limit that resets by itself, so it can be waited for."""


RETRY_POLICIES: dict[FailureKind, RetryPolicy] = {
    "usage_limit": RetryPolicy((), "halted", "USAGE_LIMIT", lifts=True),
    "rate_limit": RetryPolicy((5, 10), "halted", "USAGE_LIMIT", lifts=True),
    "billing": RetryPolicy((), "halted", "BILLING"),
    "turn_cap": RetryPolicy((), "halted", "TURN_CAP"),
    "token_budget": RetryPolicy((), "halted", "TOKEN_BUDGET"),
    "cost_budget": RetryPolicy((), "halted", "COST_BUDGET"),
    "auth": RetryPolicy(),
    "outage": RetryPolicy((5, 10)),
    "context_overflow": RetryPolicy((0,)),
    "timeout": RetryPolicy(),
    "agent_error": RetryPolicy((0, 0)),
    "no_result": RetryPolicy((0,)),
    "setup": RetryPolicy(),
    "git": RetryPolicy((1,)),
    "commit": RetryPolicy(),
    "conflict": RetryPolicy((), "blocked", "CONFLICT"),
    "forge": RetryPolicy(),
    "push_rejected": RetryPolicy(),
    "pr_creation": RetryPolicy(),
    "locked": RetryPolicy(),
    "store": RetryPolicy(),
    "config": RetryPolicy(),
    "internal": RetryPolicy(),
}
