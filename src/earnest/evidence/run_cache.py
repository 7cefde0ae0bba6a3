"""Caches the runs of each tree, for every process that works on the repository."""

import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Generic, Protocol, TypeVar

import msgspec
from anyio.to_thread import run_sync

from earnest.core.record import Record
from earnest.system.files import remove, write_atomically, writing
from earnest.system.locks import locked, try_lock

_DAY = 24 * 60 * 60
_KEPT_SECONDS = 14 * _DAY


class Cacheable(Protocol):
    """A result that knows whether it may be reused."""

    @property
    def cacheable(self) -> bool: ...


_Run = TypeVar("_Run", bound=Cacheable)


class _Entry(Record, Generic[_Run], frozen=True):
    run: _Run
    finished: float


class RunCache:
    """A cache of check runs on disk, shared between processes."""

    def __init__(self, folder: Path, *, fresh: bool, since: float | None = None) -> None:
        """With `fresh`, runs from before `since` (default: now) are ignored."""
        self._folder, self._fresh, self._since = folder, fresh, since or time.time()

    async def get_or_run(
        self,
        key: str,
        shape: type[_Run],
        work: Callable[[Path], Awaitable[_Run]],
        suffices: Callable[[_Run], bool] = lambda run: True,
    ) -> _Run:
        """The cached result, or else that of `work`, which gets an empty log folder.

        One caller runs at a time.
        """
        place = self._folder / "runs" / key
        if (known := self._read(place, shape)) and suffices(known):
            return known
        async with locked(self._lock(key), None):
            if (known := self._read(place, shape)) and suffices(known):
                return known
            with writing(place):
                await run_sync(self._make_room, place)
            run = await work(place)
            write_atomically(place / "run.json", msgspec.json.encode(_Entry(run, time.time())), durable=False)
            return run

    def _lock(self, key: str) -> Path:
        return self._folder / "locks" / key

    def _read(self, place: Path, shape: type[_Run]) -> _Run | None:
        try:
            entry: _Entry[_Run] = msgspec.json.decode((place / "run.json").read_bytes(), type=_Entry[shape])  # type: ignore[valid-type]
        except (FileNotFoundError, msgspec.DecodeError, UnicodeDecodeError):
            return None  # A damaged entry is a cache miss.
        # An uncacheable result is shared only with callers that were waiting: later, the cause may be fixed.
        valid = entry.finished >= self._since or (entry.run.cacheable and not self._fresh)
        return entry.run if valid else None

    def _make_room(self, place: Path) -> None:
        remove(place)
        place.mkdir(parents=True)
        swept = self._folder / "swept"
        if swept.exists() and _age(swept) < _DAY:
            return
        swept.touch()
        for old in place.parent.iterdir():
            if lock := _age(old) > _KEPT_SECONDS and try_lock(self._lock(old.name)):
                with lock:
                    remove(old)
                    # At worst two later callers hold different locks, and both do the work.
                    self._lock(old.name).unlink(missing_ok=True)


def _age(path: Path) -> float:
    try:
        return time.time() - path.stat().st_mtime
    except FileNotFoundError:
        return 0
