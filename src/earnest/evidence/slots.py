"""The folders that hold a check tree and its cached dependencies, and the limits on their size."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import msgspec

from earnest.core.record import Record
from earnest.git.repository import Repository
from earnest.system.copy import walk
from earnest.system.files import remove, write_atomically, writing
from earnest.system.locks import Lock, holder, try_lock

OWN_BYTES = 10_000_000_000
"""The size limit for the slots of the repository in use."""
OTHERS_BYTES = 1_000_000_000
"""The size limit for the slots of all other repositories together."""
_USAGE = "usage.json"


class _Usage(Record, frozen=True):
    lock: bytes
    size: int


@dataclass(frozen=True)
class Slot:
    """A folder for one check tree and its cached dependencies. It has one user at a time."""

    path: Path
    lock: Path
    """Beside the journal, so that removing the folder does not remove a lock that is held."""

    @staticmethod
    def of(repository: Repository, name: str) -> "Slot":
        return Slot(repository.data_dir / "checks" / name, repository.state_dir / "evidence/slots" / name)

    @property
    def trees(self) -> Path:
        """The tree's folder. It exists while the slot is in use, and after an interrupted run."""
        return self.path / "tree"

    @property
    def dependencies(self) -> Path:
        return self.path / "dependencies"

    def take(self) -> Lock | None:
        return try_lock(self.lock, "checks")

    def note_use(self, size: int | None = None) -> None:
        """Records the time of use, and the size if given, for the size limits across repositories."""
        if size is None and (self.path / _USAGE).exists():
            (self.path / _USAGE).touch()
        else:
            usage = _Usage(os.fsencode(self.lock), size or 0)
            write_atomically(self.path / _USAGE, msgspec.json.encode(usage), durable=False)

    def free(self) -> bool:
        """Deletes the slot's files. False if it is in use."""
        if not self.lock.parent.exists():  # Its repository is gone, and taking the lock would make folders.
            remove(self.path)
            return True
        if not (lock := self.take()):
            return False
        with lock, writing(self.path):
            was_cut_short = self.trees.exists()
            remove(self.path)
            if was_cut_short:  # Tells the next user to look for a check that was left running.
                self.trees.mkdir(parents=True)
        return True


def keep_within_limits(repository: Repository) -> None:
    """Frees the least recently used idle slots until the size limits are met."""
    records = repository.data_dir.parent.glob(f"*/checks/*/{_USAGE}")
    uses = sorted(filter(None, map(_last_use, records)), key=lambda use: use.time)
    for is_own, limit in ((True, OWN_BYTES), (False, OTHERS_BYTES)):
        group = [use for use in uses if use.slot.path.is_relative_to(repository.data_dir) == is_own]
        total = sum(use.size for use in group)
        for use in group:
            if total > limit and use.slot.free():
                total -= use.size


def free_idle_slots(repository: Repository, *, dry_run: bool = False) -> int:
    """Frees all idle slots, and returns the bytes freed. The next check installs its dependencies again."""
    freed = 0
    for path in repository.data_dir.glob("checks/*"):
        if lock := Slot.of(repository, path.name).take():
            with lock, writing(path):
                freed += size_of(path)
                if not dry_run:
                    remove(path)
    return freed


def size_of(folder: Path) -> int:
    try:
        return sum(e.stat(follow_symlinks=False).st_size for e in walk(folder, [_USAGE]) if e.is_file())
    except (FileNotFoundError, PermissionError):
        return 0  # Another process is freeing it, or a check made part of it unreadable.


class _Use(NamedTuple):
    slot: Slot
    time: float
    size: int


def _last_use(record: Path) -> _Use | None:
    try:
        usage, time = msgspec.json.decode(record.read_bytes(), type=_Usage), record.stat().st_mtime
    except (FileNotFoundError, msgspec.DecodeError):
        return None  # It has just been freed, or is written anew on its next use.
    slot = Slot(record.parent, Path(os.fsdecode(usage.lock)))
    # Add the tree that a killed run left, whose size was never recorded.
    left = size_of(slot.trees) if slot.trees.exists() and not holder(slot.lock) else 0
    return _Use(slot, time, usage.size + left)
