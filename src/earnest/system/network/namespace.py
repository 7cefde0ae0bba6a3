"""Earnest's side of one command's network namespace: the proxy, and ports forwarded in and out."""

import asyncio
import os
import re
import socket
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, closing
from functools import partial
from itertools import count
from pathlib import Path

import anyio

from earnest.core.allowlist import Allowlist
from earnest.system.network.proxy import Proxy, users_proxies
from earnest.system.network.streams import Connection, splice

_FIRST_PROXY_PORT = 20128
_OWN_HOSTS = "localhost,127.0.0.1,::1"
_SERVICE_POLL_SECONDS = 0.05
_PROXY_OF_A_TOOL = r"(?i)\w+_HTTPS?_PROXY|(NPM_CONFIG|PIP|YARN)_PROXY"

Handler = Callable[[Connection], Awaitable[None]]


class Namespace:
    """The ways in and out of one command's network."""

    def __init__(self, allowlist: Allowlist, env: Mapping[str, str], serves: int | None) -> None:
        """`serves` is a port inside that others must be able to reach."""
        self._allowlist, self._upstream, self._serves = allowlist, users_proxies(env), serves
        self._tool_proxies = [name for name in env if re.fullmatch(_PROXY_OF_A_TOOL, name)]
        self._proxy_port = next(p for p in count(_FIRST_PROXY_PORT) if p not in allowlist.loopback)
        self._channel, self.inside = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._channel.setblocking(False)
        self._asking = asyncio.Lock()
        self._servers: list[asyncio.Server] = []
        self._connections: set[asyncio.Task[None]] = set()

    @property
    def variables(self) -> dict[str, str]:
        """They replace the user's proxy variables, which keeps any password in those outside the sandbox."""
        proxy = f"http://127.0.0.1:{self._proxy_port}"
        upper = {"HTTP_PROXY": proxy, "HTTPS_PROXY": proxy, "ALL_PROXY": proxy, "NO_PROXY": _OWN_HOSTS}
        lower = {name.lower(): value for name, value in upper.items()}
        # Node's own fetch and Yarn read the usual variables only when told to.
        return {
            **upper,
            **lower,
            **dict.fromkeys(self._tool_proxies, proxy),
            "NODE_USE_ENV_PROXY": "1",
            "YARN_HTTP_PROXY": proxy,
            "YARN_HTTPS_PROXY": proxy,
        }

    @property
    def words(self) -> list[str]:
        """The arguments that go between bubblewrap's and the command's."""
        ports = [self._proxy_port, *(port for port in self._allowlist.loopback if port != self._serves)]
        script = Path(__file__).with_name("enter.py").read_text()
        arguments = [str(self.inside.fileno()), "1" if self._serves else "0", ",".join(map(str, ports))]
        return [os.path.realpath(sys.executable), "-I", "-S", "-c", script, *arguments]

    def close(self) -> None:
        self._channel.close()
        self.inside.close()

    @asynccontextmanager
    async def served(self, report: Callable[[str], None]) -> AsyncIterator[None]:
        """Enter it once the command has started. `report` is told once of each refusal."""
        self.inside.close()
        reported: set[str] = set()

        def report_once(text: str) -> None:
            if text not in reported:
                reported.add(text)
                report(text)

        opening = asyncio.create_task(self._open(Proxy(self._allowlist, self._upstream, report_once)))
        try:
            yield
        finally:
            for server in self._servers:
                server.close()
            tasks = [opening, *self._connections]
            for task in tasks:
                task.cancel()
            with anyio.CancelScope(shield=True):
                await asyncio.wait(tasks)
        if not opening.cancelled():
            opening.result()

    async def _open(self, proxy: Proxy) -> None:
        while received := await self._receive():
            port, listener = int(received[0]), received[1]
            is_proxy = port == self._proxy_port
            await self._serve(listener, proxy.serve if is_proxy else partial(self._forward_out, port))
        if self._serves:
            # Only now does the port accept outside, which is what tells others that the service is up.
            while not await self._is_up(self._serves):
                await asyncio.sleep(_SERVICE_POLL_SECONDS)
            listener = socket.create_server(("127.0.0.1", self._serves))
            await self._serve(listener, partial(self._forward_in, self._serves))

    async def _serve(self, listener: socket.socket, handler: Handler) -> None:
        async def handle(client: Connection) -> None:
            with closing(client.writer):
                try:
                    await handler(client)
                except* (OSError, asyncio.IncompleteReadError, asyncio.LimitOverrunError):
                    client.writer.transport.abort()  # The command sees the reset, as it would without us.

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            task = asyncio.create_task(handle(Connection(reader, writer)))
            self._connections.add(task)
            task.add_done_callback(self._connections.discard)

        self._servers.append(await asyncio.start_server(accept, sock=listener))

    async def _forward_out(self, port: int, client: Connection) -> None:
        server = Connection(*await asyncio.open_connection(self._allowlist.loopback[port], port))
        with closing(server.writer):
            await splice(client, server)

    async def _forward_in(self, port: int, client: Connection) -> None:
        server = await self._connect_inside(port)
        with closing(server.writer):
            await splice(client, server)

    async def _is_up(self, port: int) -> bool:
        try:
            (await self._connect_inside(port)).writer.close()
        except OSError:
            return False
        return True

    async def _connect_inside(self, port: int) -> Connection:
        async with self._asking:
            self._channel.send(b"socket")
            received = await self._receive()
        if received is None:
            raise ConnectionResetError("The service has ended.")
        made = received[1]
        made.setblocking(False)
        try:
            await asyncio.get_running_loop().sock_connect(made, ("127.0.0.1", port))
        except BaseException:
            made.close()
            raise
        return Connection(*await asyncio.open_connection(sock=made))

    async def _receive(self) -> tuple[bytes, socket.socket] | None:
        """The next message and its socket. None after the last listener, or if the command has ended."""
        await anyio.wait_readable(self._channel)
        message, descriptors, _, _ = socket.recv_fds(self._channel, 16, 1)
        return (message, socket.socket(fileno=descriptors[0])) if descriptors else None
