"""One running command: its pipes, its timeout and its end."""

import asyncio
import os
import signal
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, closing
from io import FileIO

import anyio

from earnest.errors import EarnestError
from earnest.system.command import Command, Finished
from earnest.system.limits import Limits
from earnest.system.output import Backlog, Lines, Log, Stream, Tail
from earnest.system.process_tree import ProcessTree

# The most that a pipe can hold.
_READ_SIZE = 1 << 20
_MEASURE_SECONDS = 0.25


class Child:
    """A running command.

    Callers use `send`, `close_stdin`, `lines` and `wait`; the launcher uses `start` and `supervise`.

    The pipes are not asyncio's, with which waiting for a process waits for all who inherited its output.
    Callbacks serve them, and so go on through a cancellation: a child that is ending must not block on one.
    """

    def __init__(
        self, command: Command, process_tree: ProcessTree, files: ExitStack, *, keep_lines: bool
    ) -> None:
        self._command, self._process_tree, self._files = command, process_tree, files
        self._loop = asyncio.get_running_loop()
        self._tail, self._stderr_tail, self._backlog = Tail(), Tail(), Backlog()
        listeners = [command.on_line, self._backlog.add if keep_lines else None]
        self._lines = Lines([listener for listener in listeners if listener], command.on_long_line)
        self._log = log = files.enter_context(closing(Log(command.log)))
        self._theirs: list[FileIO] = []
        self._stdin = self._pipe(to_child=True)
        self._streams = {
            self._pipe(): Stream(log.add, self._tail.add, self._lines.add),
            self._pipe(): Stream(log.add, self._tail.add, self._stderr_tail.add),
        }
        self._unsent = bytearray()
        self._has_sent_all = False
        self._running = anyio.CancelScope()
        self._error: Exception | None = None
        self._ended = anyio.Event()
        self.finished: Finished | None = None

    def send(self, data: bytes) -> None:
        """Queues input. What the child never reads is dropped: `wait` tells why it stopped."""
        if not self._stdin.closed:
            self._unsent += data
            self._write()

    def close_stdin(self) -> None:
        """The child sees the end of its input once it has read all that was sent."""
        self._has_sent_all = True
        self.send(b"")

    def lines(self) -> AsyncIterator[str]:
        """The redacted lines of standard output that have not been read yet, until the command has ended."""
        return self._backlog

    async def wait(self) -> Finished:
        """Returns when the command and all that it started are gone."""
        await self._ended.wait()
        assert self.finished
        return self.finished

    def note(self, text: str) -> None:
        """Adds a line of Earnest's own to the command's log."""
        self._log.add(f"\n[{text}]\n")

    async def start(self, argv: list[str], env: dict[str, str], pass_fds: Sequence[int] = ()) -> None:
        stdin, stdout, stderr = self._theirs
        try:
            # Shielded, so that there is no process without someone to end it.
            with stdin, stdout, stderr, anyio.CancelScope(shield=True):
                self._process = await anyio.open_process(
                    argv,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    cwd=self._command.cwd,
                    env=env,
                    start_new_session=True,
                    pass_fds=pass_fds,
                )
        except (OSError, ValueError) as error:
            raise EarnestError(
                f"Cannot start {self._command.argv[0]}: {error}.",
                "Check that it runs in your own shell; a script needs a `#!` line that names a real program.",
                kind="setup",
            ) from error
        self._process_tree.adopt(self._process.pid)
        self.send(self._command.stdin)

    async def supervise(self, limits: Limits) -> Finished:
        """Reads until the process exits, times out or is cancelled; then ends all that it started."""
        started, process = anyio.current_time(), self._process
        self._running.deadline = started + self._command.timeout
        for pipe in self._streams:
            self._loop.add_reader(pipe.fileno(), self._read, pipe)
        exceeded = None
        try:
            with self._running:
                exceeded = await self._wait_within(limits)
        finally:
            await self._process_tree.end(session=process.pid)
            if process.returncode is None:
                with anyio.move_on_after(1, shield=True):
                    await process.wait()
            self._drain()
        if self._error:
            raise self._error
        if exceeded:
            self.note(reason := f"Earnest ended the command. {exceeded}")
            for tail in (self._tail, self._stderr_tail):
                tail.add(f"\n{reason}\n")
        self.finished = Finished(
            exit_code=_exit_code(
                process.returncode, stopped=self._running.cancelled_caught or bool(exceeded)
            ),
            timed_out=self._running.cancelled_caught,
            seconds=anyio.current_time() - started,
            tail=self._tail.text,
            stderr_tail=self._stderr_tail.text,
        )
        self._backlog.close()
        self._ended.set()
        return self.finished

    async def _wait_within(self, limits: Limits) -> str | None:
        """Returns when the process exits, or with a sentence on the limit that it has gone over."""
        while True:
            with anyio.move_on_after(None if limits == Limits() else _MEASURE_SECONDS):
                await self._process.wait()
                return None
            if exceeded := limits.exceeded_by(self._process_tree.pids(self._process.pid)):
                return exceeded

    def _pipe(self, *, to_child: bool = False) -> FileIO:
        reader, writer = map(self._files.enter_context, map(FileIO, os.pipe(), "rw"))
        ours, theirs = (writer, reader) if to_child else (reader, writer)
        os.set_blocking(ours.fileno(), False)
        self._files.callback(self._close, ours)
        self._theirs.append(theirs)
        return ours

    def _close(self, pipe: FileIO) -> None:
        if not pipe.closed:
            unwatch = self._loop.remove_reader if pipe.readable() else self._loop.remove_writer
            unwatch(pipe.fileno())
            pipe.close()

    def _write(self) -> None:
        try:
            del self._unsent[: self._stdin.write(self._unsent) or 0]
        except BrokenPipeError:
            self._close(self._stdin)
            return
        if self._unsent:
            self._loop.add_writer(self._stdin.fileno(), self._write)
        elif self._has_sent_all:
            self._close(self._stdin)
        else:
            self._loop.remove_writer(self._stdin.fileno())

    def _read(self, pipe: FileIO) -> None:
        try:
            if data := pipe.read(_READ_SIZE):
                self._streams[pipe].feed(data)
            elif data is not None:
                self._close(pipe)
        except Exception as error:  # noqa: BLE001 (`supervise` raises it; the loop would only print it)
            self._error = self._error or error
            self._close(pipe)
            self._running.cancel()

    def _drain(self) -> None:
        """Reads what is left, without waiting for the end: a process that escaped may hold a pipe open."""
        for pipe, stream in self._streams.items():
            if not pipe.closed:
                self._read(pipe)
                self._close(pipe)
            if not self._error:
                stream.finish()
        if not self._error:
            self._lines.finish()


def _exit_code(code: int | None, *, stopped: bool) -> int:
    if code is None:
        return 128 + signal.SIGKILL
    if code == 0 and stopped:
        return 128 + signal.SIGTERM
    return 128 - code if code < 0 else code
