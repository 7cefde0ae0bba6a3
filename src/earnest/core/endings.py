"""Every way in which an issue's run can end. `status` imports this, so it stays free of heavy imports."""

from typing import Literal

EndState = Literal["ready", "needs_review", "planned", "blocked", "halted", "failed", "merged", "abandoned"]
IssueState = EndState | Literal["queued", "running", "waiting", "interrupted"]

DELIVERED = frozenset({"ready", "needs_review"})
CLOSED = frozenset({"merged", "abandoned"})
ACTIVE = frozenset({"queued", "running", "waiting"})
SUCCESSFUL = DELIVERED | {"planned", "merged"}
