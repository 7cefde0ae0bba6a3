"""The one error that users see, and the closed set of ways in which a step can fail."""

from typing import Literal

INSTALL_EXTRAS = "In Earnest's folder, run `pipx install --force '.[all]'`, or the like with uv or pip."
"""All of them, since a new install can drop an extra that is not named again."""

FailureKind = Literal[
    "usage_limit",
    "rate_limit",
    "billing",
    "auth",
    "outage",
    "context_overflow",
    "turn_cap",
    "token_budget",
    "cost_budget",
    "timeout",
    "agent_error",
    "no_result",
    "setup",
    "git",
    "commit",
    "conflict",
    "forge",
    "push_rejected",
    "pr_creation",
    "locked",
    "store",
    "config",
    "internal",
]


class EarnestError(Exception):
    """Before work starts this is exit code 2. Inside a step it is recorded as a failure of its `kind`."""

    def __init__(
        self, cause: str, fix: str = "", *, kind: FailureKind = "config", resets_at: float | None = None
    ) -> None:
        super().__init__(f"{cause}\n{fix}" if fix else cause)
        self.cause = cause
        self.fix = fix
        self.kind: FailureKind = kind
        self.resets_at = resets_at
        self.exit_code = 2


def first_cause(error: BaseException) -> BaseException:
    """The error itself, out of the groups in which tasks wrap it."""
    return first_cause(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
