"""Serves one client on standard input and output."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio
from mcp.server import Server
from mcp.server.stdio import stdio_server


async def serve(server: Server[Any]) -> None:
    """Until the client goes away. Calls that are under way are then cancelled."""
    try:
        async with _Requests() as requests, stdio_server(stdin=requests) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())
    except* BrokenPipeError:
        pass  # Another way for it to go.


class _Requests(anyio.AsyncFile[str]):
    """The SDK reads in a thread, which a signal cannot stop while the client is silent."""

    def __init__(self) -> None:
        super().__init__(os.fdopen(os.dup(0)))
        self._unread = b""
        # So that no child process, or file named /dev/stdin, takes a request.
        with Path(os.devnull).open() as nothing:
            os.dup2(nothing.fileno(), 0)

    async def readline(self) -> str:
        while b"\n" not in self._unread and (chunk := await self._chunk()):
            self._unread += chunk
        line, newline, self._unread = self._unread.partition(b"\n")
        return (line + newline).decode(errors="replace")

    async def _chunk(self) -> bytes:
        with suppress(PermissionError):  # Linux will not wait for a plain file, which is always ready.
            await anyio.wait_readable(self.wrapped)
        return os.read(self.wrapped.fileno(), 1 << 16)

    async def aclose(self) -> None:
        self.wrapped.close()
