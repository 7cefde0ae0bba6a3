"""Turns a forge's error responses into errors with a cause and a fix."""

import time
from datetime import UTC, datetime
from email.utils import mktime_tz, parsedate_tz

import httpx

from earnest.errors import EarnestError
from earnest.text.terminal import printable

_FIXES = {
    401: "The token is wrong or has expired, as a GitHub App's does after an hour. Make a new one.",
    403: "The token needs to read and write this repository's issues and pull requests, and to read its CI.",
    404: "Check the remote's address, and that the token may see this repository.",
}
_FIXES_BY_REASON = {
    "not permitted to create or approve pull requests": "In the repository's Settings, under Actions and "
    'General, turn on "Allow GitHub Actions to create and approve pull requests".',
    "not accessible by personal access token": f"{_FIXES[403]} To contribute from a fork, use a classic "
    "token: a fine-grained one cannot write to other people's repositories.",
    "part of a stack": "Take the pull request out of GitHub's stack, or change its base there.",
}


class Refusal(EarnestError):
    """An error response from a forge."""

    def __init__(self, cause: str, fix: str, status: int, resets_at: float | None = None) -> None:
        super().__init__(cause, fix, kind="forge", resets_at=resets_at)
        self.status = status
        """429 for every rate limit, though GitHub may say 403."""


def wait_asked_by(response: httpx.Response) -> float | None:
    """Seconds until a rate limit lifts or an outage ends; None where the answer is about something else."""
    headers = response.headers
    if response.status_code not in (403, 429, 503):
        return None
    now = _epoch(headers.get("date", "")) or time.time()  # The forge's clock, since ours may be off.
    retry_after = headers.get("retry-after", "")
    if retry_after.isdecimal():
        return float(retry_after)
    if moment := _epoch(retry_after):
        return max(0, moment - now)
    for prefix in ("x-ratelimit", "ratelimit"):
        reset = headers.get(f"{prefix}-reset", "")
        if headers.get(f"{prefix}-remaining") == "0" and reset.isdecimal():
            return max(0, int(reset) - now)
    # For a limit that names no time, GitHub asks for a minute.
    return 60 if response.status_code == 429 or "rate limit" in response.text.lower() else None


def refusal_of(response: httpx.Response, resets_at: float | None) -> Refusal:
    request, status = response.request, response.status_code
    host = request.url.netloc.decode()
    if resets_at and response.is_client_error:
        when = datetime.fromtimestamp(min(resets_at, 2**32), UTC)
        fix = f"Try again after {when:%Y-%m-%d %H:%M:%S} UTC."
        return Refusal(f"The rate limit of {host} is used up.", fix, 429, resets_at)
    if response.is_redirect:
        fix = "The repository has moved. Give the remote its new address, with `git remote set-url`."
    else:
        fix = "Try again in a while." if response.is_server_error else _FIXES.get(status, "")
    cause = f"{host} answered {request.method} {request.url.path} with {status}: {_reason(response)}"
    fix = next((known for words, known in _FIXES_BY_REASON.items() if words in cause), fix)
    return Refusal(cause, fix, status, resets_at)


def _epoch(http_date: str) -> float | None:
    parsed = parsedate_tz(http_date)
    return mktime_tz(parsed) if parsed else None


def _reason(response: httpx.Response) -> str:
    try:
        said = response.json()
    except ValueError:  # Not JSON, such as a proxy's error page.
        return response.reason_phrase
    if isinstance(said, dict):
        said = [said.get(key) for key in ("message", "errors", "error", "error_description")]
    return printable(" ".join(_words(said).split()))[:500] or response.reason_phrase


def _words(value: object) -> str:
    if isinstance(value, dict):
        return _words(value.get("message") or [f"{key}: {_words(each)}" for key, each in value.items()])
    if isinstance(value, list):
        return "; ".join(_words(each) for each in value if each)
    return str(value)
