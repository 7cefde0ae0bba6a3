"""Names the kind of an error that an agent or an API reported. Never give it ordinary output."""

import re
import time

from earnest.agents.reset_times import epoch_seconds, reset_time
from earnest.core.failures import Failure
from earnest.errors import FailureKind

# A rate limit that lasts longer than this is a closed window: backing off will not do.
_LONGEST_BACKOFF = 300
_LONGEST_MESSAGE = 2000

# Providers answer 400 or 429 for each of these, so only the wording tells them apart. The first match wins.
_BEFORE_STATUS: dict[FailureKind, str] = {
    "usage_limit": r"hit your [\w -]*limit|(?<!not your )usage[ _]limit|(session|weekly|hour) limit"
    r"|daily quota|per ?day",
    "rate_limit": r"per ?min|retry in \d",
    "billing": r"credit balance|insufficient[ _](quota|credits|balance|funds)|(out of|no) credits"
    r"|credits_required|exceeded your current quota|plan and billing|billing_|spend(ing)? (cap|limit)",
    "context_overflow": r"context[ _]?(window|length|size|overflow)|prompt is too long|input token count",
    # A model that is gone, or not for this account, keeps an executor from working just as a bad key does.
    "auth": r"(invalid|incorrect|missing)[ _](x-)?api[ _-]key|api key (not valid|is missing)"
    r"|model_not_found|not_found_error.{0,30}model|\bmodels?\b.{0,100}(not exist|not found)",
}
_BY_STATUS: dict[int, FailureKind] = {
    401: "auth",
    402: "billing",
    403: "auth",
    408: "outage",
    413: "context_overflow",
    429: "rate_limit",
}
_WITHOUT_STATUS: dict[FailureKind, str] = {
    "auth": r"unauthori[sz]ed|authenticat|not logged in|(log|sign) ?in again|missing environment variable",
    "rate_limit": r"rate[ _]?limit|too many requests|resource[ _]exhausted",
    "outage": r"overloaded|high demand|at capacity|internal ?server ?error|service ?unavailable|bad ?gateway"
    r"|connection ?(error|failed|refused|reset)|(cannot|unable to) connect|error sending request"
    r"|fetch failed|stream disconnected|request timed out",
}
_STATUS_IN_TEXT = re.compile(r'\b(?:status|code)"?:? ?([45]\d\d)\b')


def diagnose(
    message: str,
    *,
    kind: FailureKind | None = None,
    status: int | None = None,
    resets_at: float | None = None,
) -> Failure:
    """The failure that this error stands for. What the caller knows wins over what the wording suggests."""
    message = message.strip()[:_LONGEST_MESSAGE]
    kind = kind or _kind_of(message, status)
    if kind not in ("usage_limit", "rate_limit"):
        return Failure(kind, message)
    now = time.time()
    resets_at = epoch_seconds(resets_at) if resets_at else reset_time(message, now)
    if resets_at and resets_at > now + _LONGEST_BACKOFF:
        kind = "usage_limit"
    return Failure(kind, message, resets_at)


def _kind_of(message: str, status: int | None) -> FailureKind:
    if status is None and (stated := _STATUS_IN_TEXT.search(message)):
        status = int(stated[1])
    by_status = "outage" if status and status >= 500 else _BY_STATUS.get(status or 0)
    return _match(_BEFORE_STATUS, message) or by_status or _match(_WITHOUT_STATUS, message) or "agent_error"


def _match(signs: dict[FailureKind, str], message: str) -> FailureKind | None:
    return next((kind for kind, sign in signs.items() if re.search(sign, message, re.IGNORECASE)), None)
