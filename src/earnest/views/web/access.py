"""Who may act. Any program on this machine can read the dashboard, and that includes a sandboxed agent."""

import secrets

from starlette.exceptions import HTTPException
from starlette.requests import Request

_HEADER = "Earnest-Key"


def new_key() -> str:
    return secrets.token_urlsafe(24)


def with_key(address: str, key: str | None) -> str:
    """A browser sends a fragment to no server, so the key gets into no log and no Referer."""
    return f"{address}#key={key}" if key else address


def require_access(request: Request, key: str | None) -> None:
    """The key comes in a header. A cookie would go to every other port of this machine too."""
    if key is None:
        raise HTTPException(403, "This dashboard was started with `--read-only`.")
    if request.headers.get("Origin") != f"http://{request.headers['Host']}":
        raise HTTPException(403, "Only the dashboard's own pages can act.")
    if not secrets.compare_digest(request.headers.get(_HEADER, "").encode(), key.encode()):
        raise HTTPException(
            403,
            "This browser does not have the dashboard's key. "
            "Open the address that `earnest dashboard` printed in another tab, then try again.",
        )
