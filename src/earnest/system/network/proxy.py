"""The HTTP proxy through which a sandboxed command reaches allowed hosts. It never opens TLS."""

import asyncio
import base64
import re
import socket
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

from earnest.core.allowlist import Allowlist, is_loopback, is_this_machines_own
from earnest.errors import EarnestError
from earnest.system.network.streams import Connection, copy, splice

_END_OF_HEAD = b"\r\n\r\n"
_REQUEST_LINE = re.compile(r"([A-Z]+) ([!-~]+) (HTTP/1\.[01])")
_HEADER = re.compile(r"[\w-]+:[^\r\n]*")
_HOST = re.compile(r"[\w.:-]+", re.ASCII)
_REPLACED_HEADERS = ("host:", "connection:", "keep-alive:", "proxy-", "content-length:")


class _Refusal(Exception):
    def __init__(self, status: str, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class _Request(NamedTuple):
    method: str
    url: SplitResult
    host: str
    port: int
    version: str
    headers: list[str]

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    def header(self, name: str) -> str | None:
        values = (line.partition(":") for line in self.headers)
        return next((value.strip() for key, _, value in values if key.lower() == name), None)


def users_proxies(env: Mapping[str, str]) -> dict[str, str]:
    """The user's own proxy for `http` and `https`, and under `no` the hosts that bypass it."""

    def setting(name: str) -> str:
        return env.get(f"{name}_proxy") or env.get(f"{name.upper()}_PROXY") or ""

    found = {scheme: url for scheme in ("http", "https") if (url := setting(scheme) or setting("all"))}
    proxies = {scheme: url if "://" in url else f"http://{url}" for scheme, url in found.items()}
    if any(not url.startswith(("http://", "https://")) for url in proxies.values()):
        raise EarnestError(
            'Your proxy is not an HTTP proxy, so `network = "allowlist"` cannot go through it.',
            "Set HTTP_PROXY and HTTPS_PROXY to an http:// or https:// address.",
            kind="setup",
        )
    return {**proxies, "no": setting("no")}


@dataclass(frozen=True)
class Proxy:
    """Serves one command's connections: a tunnel for HTTPS, or a single plain HTTP request."""

    allowlist: Allowlist
    upstream: Mapping[str, str]
    """From `users_proxies`."""
    report: Callable[[str], None]

    async def serve(self, client: Connection) -> None:
        try:
            request = _parse(await client.reader.readuntil(_END_OF_HEAD))
            if not self.allowlist.allows(request.host, request.port):
                fix = "To allow it, add it to `allow` under [sandbox]."
                raise _Refusal("403 Forbidden", f"Earnest's sandbox refused {request.authority}. {fix}")
            await (self._tunnel if request.method == "CONNECT" else self._forward)(client, request)
        except _Refusal as refusal:
            self.report(str(refusal))
            body = f"{refusal}\n".encode()
            head = f"HTTP/1.1 {refusal.status}\r\nContent-Length: {len(body)}\r\nConnection: close"
            client.writer.write(head.encode() + _END_OF_HEAD + body)
            await client.writer.drain()

    async def _tunnel(self, client: Connection, request: _Request) -> None:
        via = self._via("https", request)
        server = await _connect(request, via)
        with closing(server.writer):
            if via:  # Its answer goes to the client as it is.
                lines = [f"CONNECT {request.authority} HTTP/1.1", f"Host: {request.authority}", *_login(via)]
                server.writer.write(_head(lines))
                answer = await server.reader.readuntil(_END_OF_HEAD)
                client.writer.write(answer)
                if answer.split()[1:2] != [b"200"]:
                    return  # The connection would still take requests, for any host.
            else:
                client.writer.write(_head(["HTTP/1.1 200 Connection established"]))
            await splice(client, server)

    async def _forward(self, client: Connection, request: _Request) -> None:
        """Exactly one request, since the user's proxy would serve a second one for any host."""
        size = request.header("content-length") or "0"
        if request.header("transfer-encoding") or not re.fullmatch("[0-9]{1,15}", size):
            raise _Refusal("411 Length Required", "Earnest's proxy needs a Content-Length for plain HTTP.")
        via = self._via("http", request)
        path = request.url._replace(scheme="", netloc="", fragment="").geturl() or "/"
        lines = [
            f"{request.method} {f'http://{request.authority}' if via else ''}{path} {request.version}",
            f"Host: {request.authority.removesuffix(':80')}",
            *(line for line in request.headers if not line.lower().startswith(_REPLACED_HEADERS)),
            *([f"Content-Length: {size}"] if request.header("content-length") else []),
            *_login(via),
            "Connection: close",
        ]
        server = await _connect(request, via)
        with closing(server.writer):
            server.writer.write(_head(lines))
            async with asyncio.TaskGroup() as tasks:
                sending = tasks.create_task(copy(client, server, int(size)))
                await copy(server, client)
                sending.cancel()

    def _via(self, scheme: str, request: _Request) -> SplitResult | None:
        is_direct = is_loopback(request.host) or proxy_bypass_environment(request.authority, self.upstream)
        return urlsplit(self.upstream[scheme]) if scheme in self.upstream and not is_direct else None


def _parse(head: bytes) -> _Request:
    first, *headers = head.removesuffix(_END_OF_HEAD).decode("latin-1").split("\r\n")
    malformed = _Refusal("400 Bad Request", "Earnest's proxy takes only CONNECT and plain HTTP requests.")
    found = _REQUEST_LINE.fullmatch(first)
    if not found or not all(map(_HEADER.fullmatch, headers)):
        raise malformed
    method, target, version = found.groups()
    try:
        url = urlsplit(f"http://{target}" if method == "CONNECT" else target)
        host, port = url.hostname or "", url.port or 80
    except ValueError:
        raise malformed from None
    if url.scheme != "http" or not _HOST.fullmatch(host):
        raise malformed
    return _Request(method, url, host, port, version, headers)


def _head(lines: list[str]) -> bytes:
    return "\r\n".join(lines).encode("latin-1") + _END_OF_HEAD


def _login(via: SplitResult | None) -> list[str]:
    if via is None or via.username is None:
        return []
    pair = f"{unquote(via.username)}:{unquote(via.password or '')}"
    return [f"Proxy-Authorization: Basic {base64.b64encode(pair.encode()).decode()}"]


async def _connect(request: _Request, via: SplitResult | None) -> Connection:
    try:
        if via is None:
            return await _connect_directly(request.host, request.port)
        is_tls = via.scheme == "https"
        port = via.port or (443 if is_tls else 80)
        return Connection(*await asyncio.open_connection(via.hostname, port, ssl=is_tls or None))
    except (OSError, ValueError) as error:
        where = "your proxy" if via else request.authority
        raise _Refusal("502 Bad Gateway", f"Earnest's proxy could not reach {where}: {error}") from error


async def _connect_directly(host: str, port: int) -> Connection:
    """Connects to the addresses that were checked, so that a second lookup cannot give another."""
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    addresses = [str(entry[4][0]) for entry in found]
    usable = [a for a in addresses if a == host or is_loopback(host) or not is_this_machines_own(a)]
    error: OSError = OSError("its name leads to this machine; allow that address itself if you mean it")
    for address in usable:
        try:
            return Connection(*await asyncio.open_connection(address, port))
        except OSError as failed:
            error = failed
    raise error
