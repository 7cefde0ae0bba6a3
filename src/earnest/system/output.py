"""What becomes of a child's output. Nothing here grows with the amount of it."""

import codecs
import sys
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence

import anyio

from earnest.system.redaction import StreamRedactor

LONGEST_LINE = 32 << 20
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


class Tail:
    text = ""

    def add(self, text: str) -> None:
        self.text = (self.text + text[-_TAIL_LENGTH:])[-_TAIL_LENGTH:]


class Lines:
    """Calls each listener with each line, less its ending. One over `LONGEST_LINE` is left out."""

    def __init__(self, listeners: Sequence[Sink]) -> None:
        self._listeners = listeners
        self._parts: list[str] = []
        self._length = 0

    def add(self, text: str) -> None:
        if not self._listeners:
            return
        *endings, rest = text.split("\n")
        for ending in endings:
            self._extend(ending)
            self._end_line()
        self._extend(rest)

    def finish(self) -> None:
        if self._length:
            self._end_line()

    def _extend(self, part: str) -> None:
        self._length += len(part)
        if self._length <= LONGEST_LINE:
            self._parts.append(part)

    def _end_line(self) -> None:
        parts, length = self._parts, self._length
        self._parts, self._length = [], 0
        if length <= LONGEST_LINE:
            line = "".join(parts).removesuffix("\r")
            for listener in self._listeners:
                listener(line)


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
