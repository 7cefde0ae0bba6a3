"""What becomes of a child's output. Nothing here grows with the amount of it."""

import codecs
import os
import sys
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path

import anyio

from earnest.system.files import open_creating, writing
from earnest.system.redaction import StreamRedactor

LONGEST_LINE = 4 << 20
LOG_HEAD, LOG_TAIL = 16 << 20, 2 << 20
_TAIL_LENGTH = 8 << 10
_LONGEST_BACKLOG = 2 * LONGEST_LINE

Sink = Callable[[str], None]


class Stream:
    """Decodes and redacts one pipe, and hands the text to each sink."""

    def __init__(self, *sinks: Sink) -> None:
        self._sinks = sinks
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._redactor = StreamRedactor()

    def feed(self, data: bytes) -> None:
        self._pass_on(self._redactor.feed(self._decoder.decode(data)))

    def finish(self) -> None:
        self._pass_on(self._redactor.feed(self._decoder.decode(b"", final=True)) + self._redactor.finish())

    def _pass_on(self, text: str) -> None:
        for sink in self._sinks if text else ():
            sink(text)


class Log:
    """Appends to a file. Of very long output it keeps the head and the tail, and notes how much is cut."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with writing(path):
            self._file = open_creating(path, "a+")
        self._received = 0
        self._head = 0
        """Bytes before the cut."""
        self._head_end = 0
        self._rest = 0
        """Bytes in the file after the head."""

    def add(self, text: str) -> None:
        data = text.encode(errors="replace")
        self._received += len(data)
        with writing(self._path):
            self._write(data)
            if self._head < LOG_HEAD:
                self._head, self._head_end = self._received, self._file.tell()
                return
            self._rest += len(data)
            if self._rest > 3 * LOG_TAIL:
                self._cut()

    def close(self) -> None:
        self._file.close()

    def _cut(self) -> None:
        """In the file and not at the end, so that the latest output can be followed and outlives a kill."""
        tail = os.pread(self._file.fileno(), LOG_TAIL, self._file.tell() - LOG_TAIL)
        tail = tail.partition(b"\n")[2] or tail
        left_out = self._received - self._head - len(tail)
        self._file.truncate(self._head_end)
        self._write(f"\n[Earnest left out {left_out:,} bytes of output here.]\n".encode())
        self._write(tail)
        self._rest = len(tail)

    def _write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            rest = rest[self._file.write(rest) :]


class Tail:
    """Keeps the end of a stream of text."""

    text = ""

    def add(self, text: str) -> None:
        self.text = (self.text + text[-_TAIL_LENGTH:])[-_TAIL_LENGTH:]


class Lines:
    """Calls each listener with each line, less its ending.

    Of a line over `LONGEST_LINE` they get nothing, and `on_long_line` gets its start.
    """

    def __init__(self, listeners: Sequence[Sink], on_long_line: Sink | None = None) -> None:
        self._listeners, self._on_long_line = listeners, on_long_line
        self._parts: list[str] = []
        self._length = 0

    def add(self, text: str) -> None:
        if not self._listeners:
            return
        first, *others = text.split("\n")
        self._extend(first)
        if others:
            self._end_line()
            self._extend(others.pop())
        for line in others:
            self._tell(line)

    def finish(self) -> None:
        if self._length:
            self._end_line()

    def _extend(self, part: str) -> None:
        if self._length <= LONGEST_LINE:
            self._parts.append(part)
        self._length += len(part)

    def _end_line(self) -> None:
        line, length = "".join(self._parts), self._length
        self._parts, self._length = [], 0
        if length <= LONGEST_LINE:
            self._tell(line)
        elif self._on_long_line:
            self._on_long_line(line[:_TAIL_LENGTH])

    def _tell(self, line: str) -> None:
        for listener in self._listeners:
            listener(line.removesuffix("\r"))


class Backlog:
    """Lines that wait for a reader. One who is far behind loses the oldest rather than stalling the child."""

    def __init__(self) -> None:
        self._lines: deque[str] = deque()
        self._size = 0
        self._closed = False
        self._changed = anyio.Event()

    def add(self, line: str) -> None:
        self._lines.append(line)
        self._size += sys.getsizeof(line)
        while self._size > _LONGEST_BACKLOG and len(self._lines) > 1:
            self._take()
        self._changed.set()

    def close(self) -> None:
        self._closed = True
        self._changed.set()

    def __aiter__(self) -> AsyncIterator[str]:
        return self

    async def __anext__(self) -> str:
        while not self._lines:
            if self._closed:
                raise StopAsyncIteration
            if self._changed.is_set():
                self._changed = anyio.Event()
            await self._changed.wait()
        return self._take()

    def _take(self) -> str:
        line = self._lines.popleft()
        self._size -= sys.getsizeof(line)
        return line
