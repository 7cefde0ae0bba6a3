"""What each kind of failure leads to."""

from __future__ import annotations

from earnest.core.record import Record
from earnest.core.summary import EndState
from earnest.errors import EarnestError, FailureKind


class Failure(Record, frozen=True):
    kind: FailureKind
    message: str = ""
    resets_at: float | None = None
    """Epoch seconds at which a limit lifts, where that is known."""

    @staticmethod
    def of(error: EarnestError) -> Failure:
        return Failure(error.kind, str(error), error.resets_at)


class Remedy(Record, frozen=True):
    pauses: tuple[int, ...] = ()
    """Seconds before each further attempt."""
    state: EndState = "failed"
    """How the issue ends when the attempts are spent."""
    reason: str | None = None
    """Default: the failure's kind."""
    lifts: bool = False
    """It ends by itself, so it can be waited for."""


REMEDIES: dict[FailureKind, Remedy] = {
    "usage_limit": Remedy((), "halted", "USAGE_LIMIT", lifts=True),
    "rate_limit": Remedy((5, 10), "halted", "USAGE_LIMIT", lifts=True),
    "billing": Remedy((), "halted", "BILLING"),
    "turn_cap": Remedy((), "halted", "TURN_CAP"),
    "token_budget": Remedy((), "halted", "TOKEN_BUDGET"),
    "cost_budget": Remedy((), "halted", "COST_BUDGET"),
    "auth": Remedy(),
    "outage": Remedy((5, 10)),
    "context_overflow": Remedy((0,)),
    "timeout": Remedy(),
    "agent_error": Remedy((0, 0)),
    "no_result": Remedy((0,)),
    "setup": Remedy(),
    "git": Remedy((1,)),
    "commit": Remedy(),
    "conflict": Remedy((), "blocked", "CONFLICT"),
    "forge": Remedy(),
    "push_rejected": Remedy(),
    "pr_creation": Remedy(),
    "locked": Remedy(),
    "store": Remedy(),
    "config": Remedy(),
    "internal": Remedy(),
}
