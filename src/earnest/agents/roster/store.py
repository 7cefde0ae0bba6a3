"""Exclusions and slots, shared by all of a user's processes and repositories.

Each executor has a folder, and each cause of exclusion a file in it. A write replaces one whole file and
reads nothing first, so writers need no lock and cannot lose each other's entries.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import get_args
from urllib.parse import quote

import msgspec
import platformdirs

from earnest.agents.roster.policy import Cause, Exclusion
from earnest.core.record import Record, digest
from earnest.errors import EarnestError
from earnest.system.files import write_atomically, writing
from earnest.system.locks import try_lock

VERSION = 1


class _Versioned(Record, frozen=True):
    version: int


class _Stored(_Versioned, frozen=True):
    exclusion: Exclusion


class Store(Record, frozen=True):
    """The files that hold exclusions and slots."""

    root: Path

    @staticmethod
    def of_user() -> Store:
        return Store(platformdirs.user_state_path("earnest") / "roster")

    def knows(self, executor: str) -> bool:
        return self._folder(executor).is_dir()

    def exclusions(self, executor: str) -> list[Exclusion]:
        folder = self._folder(executor)
        try:
            names = os.listdir(folder)  # noqa: PTH208 (every lease asks, and Path is several times slower)
        except FileNotFoundError:
            return []
        except OSError as error:
            raise _unreadable(folder, error, "Mend its permissions, or remove it.") from error
        found = (self._read(executor, cause) for cause in get_args(Cause) if f"{cause}.json" in names)
        return [exclusion for exclusion in found if exclusion]

    def exclude(self, exclusion: Exclusion) -> None:
        stored = msgspec.json.encode(_Stored(VERSION, exclusion)).decode()
        write_atomically(self._file(exclusion.executor, exclusion.cause), stored)

    def lift(self, executor: str, *causes: Cause) -> None:
        """Of every cause, if none is named."""
        for cause in causes or get_args(Cause):
            with writing(path := self._file(executor, cause)):
                path.unlink(missing_ok=True)

    @contextmanager
    def slot(self, executor: str, pools: dict[str, int]) -> Iterator[bool]:
        """Holds a place in each pool, or in none. They are OS locks, so a crash frees them."""
        folder = self._folder(executor)
        with ExitStack() as held:
            for pool, size in pools.items():
                attempts = (try_lock(folder / f"{pool}-{n}.lock", None) for n in range(size))
                lock = next(filter(None, attempts), None)
                if lock is None:
                    break
                held.callback(lock.release)
            else:
                yield True
                return
        yield False

    def _folder(self, executor: str) -> Path:
        # The digest tells apart ids that a file system would not: by case, or after the name is shortened.
        return self.root / f"{quote(executor, safe='')[:60]}-{digest(executor)[:8]}"

    def _file(self, executor: str, cause: Cause) -> Path:
        return self._folder(executor) / f"{cause}.json"

    def _read(self, executor: str, cause: Cause) -> Exclusion | None:
        path = self._file(executor, cause)
        try:
            data = path.read_bytes()
            if msgspec.json.decode(data, type=_Versioned).version > VERSION:
                raise EarnestError(f"{path} is from a newer Earnest.", "Upgrade Earnest.", kind="store")
            return msgspec.json.decode(data, type=_Stored).exclusion
        except FileNotFoundError:
            return None
        except (OSError, ValueError, msgspec.DecodeError) as error:
            fix = f"Run `earnest roster resume {executor}`, which clears it."
            raise _unreadable(path, error, fix) from error


def _unreadable(path: Path, error: Exception, fix: str) -> EarnestError:
    return EarnestError(f"The roster's state in {path} cannot be read: {error}.", fix, kind="store")
