"""The one route that changes anything: `POST /issues/ID/ACTION`."""

from typing import get_args

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from earnest.core.record import Record
from earnest.errors import EarnestError
from earnest.git.repository import Repository
from earnest.journal.journal import Journal
from earnest.views.web.access import require_access
from earnest.views.web.actions import Action
from earnest.views.web.commands import carry_out
from earnest.views.web.visit import Visit

ACTIONS: tuple[Action, ...] = get_args(Action)
_MOST_BYTES = 64 * 1024


class _Form(Record, frozen=True):
    """What a page sends."""

    text: str = ""
    seen: float | None = None
    """The issue's `updated_at` on the page, so that nobody approves a plan that they have not seen."""


async def act(repository: Repository, key: str | None, action: Action, request: Request) -> Response:
    """Answers 204, or gives `error` in JSON, which the page shows beside the text that was typed."""
    try:
        require_access(request, key)
        form = await _form_of(request)
        await run_in_threadpool(_act, repository, request, action, form)
    except HTTPException as refusal:
        return JSONResponse({"error": refusal.detail}, refusal.status_code)
    except EarnestError as error:
        return JSONResponse({"error": str(error)}, 409)
    return Response(status_code=204)


async def _form_of(request: Request) -> _Form:
    body = b""
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MOST_BYTES:
            raise HTTPException(413, "The text is too long. Shorten it, or put the long part in the issue.")
    try:
        return msgspec.json.decode(body or b"{}", type=_Form)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise HTTPException(400, f"The request cannot be read: {error}.") from error


def _act(repository: Repository, request: Request, action: Action, form: _Form) -> None:
    with Journal(repository.state_dir) as journal:
        summary = Visit(repository, journal, request).issue().summary
        if form.seen not in (None, summary.updated_at):
            raise HTTPException(409, "The issue has changed since this page showed it. Look again first.")
        carry_out(repository, journal, summary, action, form.text)
