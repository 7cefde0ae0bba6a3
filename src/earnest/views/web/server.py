"""Serves the pages to this machine's browser, and to nobody else."""

import errno
import socket
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from earnest.core.record import digest
from earnest.core.summary import ACTIVE
from earnest.errors import EarnestError
from earnest.git.repository import Repository
from earnest.journal.journal import Journal
from earnest.views.web import issue_pages, pages
from earnest.views.web.action_route import ACTIONS, act
from earnest.views.web.rendering import Page, Site
from earnest.views.web.visit import Visit

_LOOPBACK = "127.0.0.1"
# A site can point a name of its own at the loopback address, and the browser then lets it read what is there.
_HOSTS = (_LOOPBACK, "localhost")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_PAGES = {
    "/": pages.board,
    "/stats": pages.figures,
    "/issues/{issue}": issue_pages.overview,
    "/issues/{issue}/evidence": issue_pages.evidence,
    "/issues/{issue}/diff": issue_pages.diff,
    "/issues/{issue}/logs": issue_pages.logs,
}
_CLOCKS_SECONDS = 10
"""How often a page is rendered anew when only time has passed."""


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        fix = "Choose another with --port, or any free one with --port 0."
        if error.errno == errno.EADDRINUSE:
            raise EarnestError(f"Port {port} is in use, perhaps by another dashboard.", fix) from error
        raise EarnestError(f"Cannot listen on port {port}: {error.strerror}.", fix) from error


def address_of(listener: socket.socket) -> str:
    return f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"


def server_for(repository: Repository, key: str | None = None) -> uvicorn.Server:
    """Start it with `run([listen(port)])`. Without a `key`, nobody can act."""
    config = uvicorn.Config(
        _with_headers(TrustedHostMiddleware(_application(repository, key), _HOSTS)),
        log_level="warning",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    return uvicorn.Server(config)


def _application(repository: Repository, key: str | None) -> Starlette:
    site = Site(repository, can_act=key is not None)

    def explain(_: Request, error: Exception) -> Response:
        if isinstance(error, HTTPException):
            status, problem = error.status_code, EarnestError(error.detail)
        else:
            assert isinstance(error, EarnestError)
            status, problem = 500, error
        return HTMLResponse(site.render(Page("problem", {"problem": problem})), status)

    return Starlette(
        routes=[
            *(Route(path, _endpoint(site, page)) for path, page in _PAGES.items()),
            *(
                Route(f"/issues/{{issue}}/{action}", partial(act, repository, key, action), methods=["POST"])
                for action in ACTIONS
            ),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
        ],
        exception_handlers={HTTPException: explain, EarnestError: explain},
    )


def _endpoint(site: Site, page: Callable[[Visit], Page]) -> Callable[[Request], Response]:
    def respond(request: Request) -> Response:
        with Journal(site.repository.state_dir) as journal:
            version = _version(site, journal)
            if request.headers.get("If-None-Match") == version:
                return Response(status_code=304, headers={"ETag": version})
            html = site.render(page(Visit(site.repository, journal, request)))
        return HTMLResponse(html, headers={"ETag": version})

    return respond


def _version(site: Site, journal: Journal) -> str:
    """Cheap, since an open page asks each second. A kill and an agent's activity make no event."""
    active = [(summary.state, summary.activity) for summary in journal.summaries.in_states(ACTIVE)]
    return f'"{digest(site.id, journal.last_seq(), active, time.time() // _CLOCKS_SECONDS)}"'


def _with_headers(application: ASGIApp) -> Callable[[Scope, Receive, Send], Awaitable[None]]:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await application(scope, receive, send_guarded)

    return guarded
