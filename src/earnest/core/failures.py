"""What each kind of failure leads to."""

from __future__ import annotations

from earnest.core.errors import EarnestError, FailureKind
from earnest.core.record import Record


class Failure(Record, frozen=True):
    kind: FailureKind
    message: str = ""
    resets_at: float | None = None
    """Epoch seconds at which a limit lifts, where that is known."""

    @staticmethod
    def of(error: EarnestError) -> Failure:
        return Failure(error.kind, str(error), error.resets_at)
