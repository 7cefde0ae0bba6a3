"""OS locks, which a crash releases. They exclude other tasks of this process as well as other processes."""

import fcntl
import json
import os
import time
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager
from io import FileIO
from pathlib import Path
from typing import NamedTuple, Self

from earnest.system.files import open_creating, writing

_MOMENT = 0.001
_LONGEST_PAUSE = 0.1


class Holder(NamedTuple):
    """The process that holds a lock."""

    pid: int | None
    """None if the holder has not yet written down who it is."""
    host: str
    started: float
    """When it took the lock, in seconds since the epoch."""
    purpose: str


class Lock:
    """A file lock that this process holds."""

    def __init__(self, file: FileIO) -> None:
        self._file = file

    def release(self) -> None:
        if not self._file.closed:
            with self._file:
                _clear_holder(self._file)
                # Closing is not enough while a child that is being spawned shares the descriptor.
                fcntl.flock(self._file, fcntl.LOCK_UN)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def try_lock(path: Path, purpose: str | None = "") -> Lock | None:
    """The lock, or None if it is held. The file stays after release: removing it would allow two holders.

    A `purpose` of None saves writing down the holder, where nobody asks who that is.
    """
    with writing(path), ExitStack() as cleanup:
        file = cleanup.enter_context(open_creating(path, "a"))
        while not _take(file, fcntl.LOCK_EX):
            if _is_held(file):
                return None
            time.sleep(_MOMENT)  # Only a probe was in the way.
        _clear_holder(file)
        if purpose is not None:
            signature = Holder(os.getpid(), os.uname().nodename, time.time(), purpose)
            file.write(json.dumps(signature._asdict()).encode())
        cleanup.pop_all()
        return Lock(file)


@asynccontextmanager
async def locked(path: Path, purpose: str | None = "") -> AsyncIterator[None]:
    """Waits for the lock. It polls, because a blocking `flock` cannot be cancelled."""
    with await _poll(lambda: try_lock(path, purpose)):
        yield


@asynccontextmanager
async def shared_or_exclusive(path: Path, *, exclusive: bool) -> AsyncIterator[None]:
    """Waits for a lock that many may share, or that one holds alone."""
    with writing(path):
        file = open_creating(path, "a")
    with Lock(file) as lock:
        # A waiter holds this second lock, so that new shared holders cannot starve an exclusive one.
        async with locked(path.with_name(f"{path.name}.entrance"), None):
            await _poll(lambda: lock if _take(file, fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) else None)
        yield


async def _poll(attempt: Callable[[], Lock | None]) -> Lock:
    import anyio  # Deferred: `status` never needs it.

    pause = _MOMENT
    while (lock := attempt()) is None:
        await anyio.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)
    return lock


def holder(path: Path) -> Holder | None:
    """Who holds the lock now. Asking creates nothing and never makes `try_lock` fail."""
    try:
        file = FileIO(path)
    except FileNotFoundError:
        return None
    with file:
        for _ in range(100):
            if not _is_held(file):
                return None
            file.seek(0)
            try:
                return Holder(**json.loads(file.readall()))
            except (ValueError, TypeError):
                time.sleep(_MOMENT)  # It is between taking the lock and writing its pid.
        return Holder(None, "", os.fstat(file.fileno()).st_mtime, "")


def _clear_holder(file: FileIO) -> None:
    # ext4 flushes a file that is truncated and then written, so an empty one is left alone.
    if file.seek(0, os.SEEK_END):
        file.truncate(0)


def _is_held(file: FileIO) -> bool:
    """Holders lock exclusively and probes share, which is how each tells the other apart."""
    if not _take(file, fcntl.LOCK_SH):
        return True
    fcntl.flock(file, fcntl.LOCK_UN)
    return False


def _take(file: FileIO, mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
