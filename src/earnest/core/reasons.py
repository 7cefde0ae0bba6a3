"""Why an issue ended as it did: the `reason` of its JSON entry."""

from typing import TYPE_CHECKING, Literal

from earnest.errors import FailureKind

Ready = Literal["READY_FOR_MERGE", "AC_MET", "AC_MET_BUT_NOT_A_PLUS"]
NeedsReview = Literal[
    "BULK_ADDITION",
    "CHALLENGE_FAILED",
    "CHECKS_UNCLEAR",
    "DISPUTED",
    "NEEDS_DECISION",
    "NEEDS_VERIFICATION",
    "NO_CHECKS",
    "NO_EVIDENCE",
    "NO_REVIEW",
    "OPEN_FINDINGS",
    "NOT_DELIVERED",
    "OPEN_REQUEST",
    "PROTECTED_PATH",
    "SUPERSEDED",
    "SPECIAL_CASED",
    "TESTS_CHANGED",
    "WEAK_TESTS",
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
