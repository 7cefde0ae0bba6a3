"""One running command: its pipes, its timeout and its end."""

import math
import os
import signal
from collections.abc import AsyncIterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from io import FileIO

import anyio
from anyio.abc import Process

from earnest.core.errors import EarnestError
from earnest.system.command import Command, Finished
from earnest.system.family import Family
from earnest.system.output import Backlog, Lines, Log, Stream, Tail

# The most that a pipe can hold.
_READ_SIZE = 1 << 20


@dataclass(frozen=True)
class _Pipe:
    """Not asyncio's, with which waiting for a process waits for all who inherited its output as well."""

    ours: FileIO
    theirs: FileIO

    @classmethod
    def open(cls, files: ExitStack, *, to_child: bool = False) -> "_Pipe":
        reader, writer = map(files.enter_context, map(FileIO, os.pipe(), "rw"))
        pipe = cls(writer, reader) if to_child else cls(reader, writer)
        os.set_blocking(pipe.ours.fileno(), False)
        return pipe


class Child:
    """Callers use `send`, `close_stdin`, `lines` and `wait`; the launcher uses `start` and `supervise`."""

    def __init__(self, command: Command, family: Family, files: ExitStack, *, keep_lines: bool) -> None:
        self._command, self._family = command, family
        self._log = files.enter_context(closing(Log(command.log)))
        self._stdin = _Pipe.open(files, to_child=True)
        self._stdout, self._stderr = _Pipe.open(files), _Pipe.open(files)
        outbox, unsent = anyio.create_memory_object_stream[bytes](math.inf)
        self._outbox, self._unsent = files.enter_context(outbox), files.enter_context(unsent)
        self._outbox.send_nowait(command.stdin)
        self._tail, self._stderr_tail, self._backlog = Tail(), Tail(), Backlog()
        listeners = [command.on_line, self._backlog.add if keep_lines else None]
        self._lines = Lines([listener for listener in listeners if listener])
        self._ended = anyio.Event()
        self.finished: Finished | None = None

    async def send(self, data: bytes) -> None:
        """Queues input. What the child never reads is dropped: `wait` tells why it stopped."""
        with suppress(anyio.BrokenResourceError):
            await self._outbox.send(data)

    async def close_stdin(self) -> None:
        """The child sees the end of its input once it has read all that was sent."""
        await self._outbox.aclose()

    def lines(self) -> AsyncIterator[str]:
        """The redacted lines of standard output that have not been read yet, until the command has ended."""
        return self._backlog

    async def wait(self) -> Finished:
        """Returns when the command and all that it started are gone."""
        await self._ended.wait()
        assert self.finished
        return self.finished

    async def start(self, argv: list[str], env: dict[str, str]) -> Process:
        try:
            # Shielded, so that there is no process without someone to end it.
            with self._stdin.theirs, self._stdout.theirs, self._stderr.theirs, anyio.CancelScope(shield=True):
                process = await anyio.open_process(
                    argv,
                    stdin=self._stdin.theirs,
                    stdout=self._stdout.theirs,
                    stderr=self._stderr.theirs,
                    cwd=self._command.cwd,
                    env=env,
                    start_new_session=True,
                )
        except (OSError, ValueError) as error:
            raise EarnestError(
                f"Cannot start {self._command.argv[0]}: {error}.",
                "Check that it runs in your own shell; a script needs a `#!` line that names a real program.",
                kind="setup",
            ) from error
        self._family.adopt(process.pid)
        return process

    async def supervise(self, process: Process) -> None:
        """Serves the pipes until the process exits, times out or is cancelled; then ends its family."""
        started = anyio.current_time()
        stdout = Stream(self._log.add, self._tail.add, self._lines.add)
        stderr = Stream(self._log.add, self._tail.add, self._stderr_tail.add)
        # Reading goes on through a cancellation: a child that is shutting down must not block on a full pipe.
        readings = [anyio.CancelScope(shield=True), anyio.CancelScope(shield=True)]
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._write_input)
            tasks.start_soon(_pump, self._stdout.ours, stdout, readings[0])
            tasks.start_soon(_pump, self._stderr.ours, stderr, readings[1])
            try:
                with anyio.move_on_after(self._command.timeout) as limit:
                    await process.wait()
            finally:
                await self._family.end(session=process.pid)
                with anyio.move_on_after(1, shield=True):
                    await process.wait()
                for reading in readings:
                    reading.cancel()
            tasks.cancel_scope.cancel()
        self._lines.finish()
        self.finished = Finished(
            exit_code=_exit_code(process.returncode, timed_out=limit.cancelled_caught),
            timed_out=limit.cancelled_caught,
            seconds=anyio.current_time() - started,
            tail=self._tail.text,
            stderr_tail=self._stderr_tail.text,
        )
        self._backlog.close()
        self._ended.set()

    async def _write_input(self) -> None:
        with self._stdin.ours as pipe, self._unsent, suppress(BrokenPipeError):
            async for data in self._unsent:
                rest = memoryview(data)
                while rest := rest[pipe.write(rest) or 0 :]:
                    await anyio.wait_writable(pipe)


async def _pump(pipe: FileIO, stream: Stream, reading: anyio.CancelScope) -> None:
    with reading:
        while (data := pipe.read(_READ_SIZE)) != b"":
            if data:
                stream.feed(data)
            await anyio.wait_readable(pipe)
    if reading.cancelled_caught:
        # The family is gone. Take what it left, without waiting for an end that an escapee could hold off.
        stream.feed(pipe.read(_READ_SIZE) or b"")
    stream.finish()


def _exit_code(code: int | None, *, timed_out: bool) -> int:
    if code is None:
        return 128 + signal.SIGKILL
    if code == 0 and timed_out:
        return 128 + signal.SIGTERM
    return 128 - code if code < 0 else code
