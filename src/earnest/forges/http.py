"""The HTTP layer for forges: JSON, paging, conditional requests, rate limits and outages."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import count
from typing import TypeVar

import anyio
import httpx
import msgspec

from earnest.errors import EarnestError
from earnest.forges.http_errors import Refusal, refusal_of, wait_asked_by

T = TypeVar("T")
U = TypeVar("U")
Query = Mapping[str, str | int | list[int] | None]

PAUSES = (0.5, 2.0)
"""Seconds before each further try."""
PAGE_SIZE = 100
_LONGEST_WAIT = 60
_CACHE_BYTES = 16_000_000
_ENTRY_BYTES = 1000  # Even an empty reply takes room.
_TAIL_BYTES = 200_000


@dataclass(frozen=True)
class _Reply:
    content: bytes
    etag: str = ""
    next_query: str | None = None
    total: int = 0


class _Cache:
    """An LRU cache of replies, limited in size so that a daemon's memory stays flat."""

    def __init__(self) -> None:
        self._replies: dict[str, _Reply] = {}
        self._bytes = 0

    def get(self, url: str) -> _Reply | None:
        if reply := self._replies.get(url):
            self.put(url, reply)
        return reply

    def put(self, url: str, reply: _Reply) -> None:
        self.drop(url)
        self._replies[url] = reply
        self._bytes += len(reply.content) + _ENTRY_BYTES
        while self._bytes > _CACHE_BYTES:
            self.drop(next(iter(self._replies)))

    def drop(self, url: str) -> None:
        if reply := self._replies.pop(url, None):
            self._bytes -= len(reply.content) + _ENTRY_BYTES


class Api:
    """An HTTP client for a forge's JSON API, with retries and a cache."""

    def __init__(self, client: httpx.AsyncClient) -> None:
        self.client = client
        self._cache = _Cache()
        self.was_redirected = False
        """A sign that the repository was renamed or moved."""

    async def get(self, url: str, shape: type[T], query: Query | None = None) -> T:
        url = _with_query(url, query)
        return _decoded((await self._read(url)).content, shape, url)

    async def find(self, url: str, shape: type[T], *, unless: tuple[int, ...] = (404, 410)) -> T | None:
        """Like `get`, but None if the forge answers with one of the statuses in `unless`."""
        try:
            return await self.get(url, shape)
        except Refusal as refusal:
            if refusal.status in unless:
                return None
            raise

    async def every(self, url: str, shape: type[list[T]], query: Query | None = None) -> list[T]:
        return await self.every_in(url, shape, lambda page: page, query)

    async def every_in(
        self, url: str, shape: type[T], items_of: Callable[[T], list[U]], query: Query | None = None
    ) -> list[U]:
        """All pages of a list that comes wrapped in an object."""
        items: list[U] = []
        page_url = _with_query(url, {"per_page": PAGE_SIZE, **(query or {})})
        for number in count(2):
            reply = await self._read(page_url)
            page = items_of(_decoded(reply.content, shape, url))
            items += page
            if page and reply.next_query:
                # Use only the link's query: its host may be internal to the server, or not the forge at all.
                page_url = f"{url}?{reply.next_query}"
            elif page and len(items) < reply.total:
                page_url = str(httpx.URL(page_url).copy_set_param("page", number))
            else:
                break
        if len(page) == PAGE_SIZE:
            self._cache.drop(page_url)  # Its ETag would still match once another page follows it.
        return items

    async def send(self, method: str, url: str, body: Mapping[str, object], shape: type[T]) -> T:
        request = self.client.build_request(method, url, json=body)
        return _decoded((await self._perform(request)).content, shape, url)

    async def tail(self, url: str) -> str:
        """The end of a finished job's log, which may be huge. Empty if it has expired or access is denied."""
        if not (reply := self._cache.get(url)):
            end = b""
            try:
                async with self.client.stream("GET", url, follow_redirects=True) as response:
                    if not response.is_success:
                        return ""
                    async for chunk in response.aiter_bytes():
                        end = (end + chunk)[-_TAIL_BYTES:]
            except httpx.RequestError:
                return ""  # Logs are kept on other hosts, which a firewall may not let through.
            self._cache.put(url, reply := _Reply(end))
        return reply.content.decode(errors="replace")

    async def _read(self, url: str) -> _Reply:
        known = self._cache.get(url)
        headers = {"If-None-Match": known.etag} if known else {}
        response = await self._perform(self.client.build_request("GET", url, headers=headers))
        if known and response.status_code == 304:
            return known
        following = response.links.get("next", {}).get("url")
        total = response.headers.get("x-total-count", "")
        reply = _Reply(
            response.content,
            response.headers.get("etag", ""),
            following and following.partition("?")[2],
            int(total) if total.isdecimal() else 0,
        )
        if reply.etag:
            self._cache.put(url, reply)
        return reply

    async def _perform(self, request: httpx.Request) -> httpx.Response:
        # A POST that went unanswered may have taken effect. Only its caller can find out.
        repeatable = request.method != "POST"
        pauses = iter(PAUSES)
        while True:
            pause = next(pauses, None)
            try:
                response = await self._follow(request)
            except httpx.RequestError as error:
                if pause is None or not repeatable:
                    raise _unreachable(request, error) from error
                await anyio.sleep(pause)
                continue
            if response.is_success or response.status_code == 304:
                return response
            wait = wait_asked_by(response)
            turned_away = wait is not None and response.is_client_error
            may_repeat = turned_away or (repeatable and response.is_server_error)
            if pause is None or not may_repeat or (wait or 0) > _LONGEST_WAIT:
                raise refusal_of(response, None if wait is None else time.time() + wait)
            await anyio.sleep(max(pause, wait or 0))

    async def _follow(self, request: httpx.Request) -> httpx.Response:
        """Sends the request. A write follows only 307 and 308: on other redirects httpx would make it a GET.

        httpx drops the token on a redirect to another host.
        """
        response = await self.client.send(request, follow_redirects=request.method == "GET")
        if response.next_request and response.status_code in (307, 308):
            response = await self.client.send(response.next_request)
        self.was_redirected |= bool(response.history)
        return response


def _with_query(url: str, query: Query | None) -> str:
    given = {name: value for name, value in (query or {}).items() if value is not None}
    return f"{url}?{httpx.QueryParams(given)}" if given else url


def _decoded(content: bytes, shape: type[T], url: str) -> T:
    try:
        return msgspec.json.decode(content, type=shape)
    except msgspec.DecodeError as error:
        raise EarnestError(
            f"The answer from {url} is not what this kind of forge gives: {error}.",
            "Check `kind` and `url` under [forge], and that no login page stands in front of the API.",
            kind="forge",
        ) from error


def _unreachable(request: httpx.Request, error: httpx.RequestError) -> EarnestError:
    return EarnestError(
        f"No answer from {request.url.netloc.decode()}: {str(error) or type(error).__name__}",
        "Check the network and `url` under [forge]; for a private certificate authority, set SSL_CERT_FILE.",
        kind="forge",
    )
