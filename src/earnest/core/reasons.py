"""Why an issue ended as it did: the `reason` of its JSON entry."""

from typing import TYPE_CHECKING, Literal

from earnest.errors import FailureKind

Ready = Literal["READY_FOR_MERGE", "AC_MET", "AC_MET_BUT_NOT_A_PLUS"]
NeedsReview = Literal[
    "BULK_ADDITION",
    "CHECKS_UNCLEAR",
    "NEEDS_DECISION",
    "NEEDS_VERIFICATION",
    "NO_CHECKS",
    "NO_REVIEW",
    "NOT_DELIVERED",
    "PROTECTED_PATH",
    "SUPERSEDED",
    "TESTS_CHANGED",
    "UNCHECKED_PUSH",
]
Blocked = Literal[
    "AC_NOT_MET",
    "CONFLICT",
    "DEPENDENCY",
    "GAVE_UP",
    "LOOP_FAILED",
    "LOOP_NO_DIFF",
    "MAX_ITERATIONS",
    "NO_IMPLEMENTATION",
    "NO_VERDICT",
    "UNCOMMITTED_ONLY",
]
Halted = Literal[
    "BILLING",
    "COST_BUDGET",
    "QUESTIONS",
    "TOKEN_BUDGET",
    "TURN_CAP",
    "USAGE_LIMIT",
]
Other = Literal["AWAITING_APPROVAL", "INTO_STACK", "IMPORTED"]

if TYPE_CHECKING:
    Reason = Ready | NeedsReview | Blocked | Halted | Other | FailureKind
else:
    # Decoded as any string, so that a reason which a later version adds still opens.
    Reason = str
