"""Everything that one command started: finding it, ending it, and recording it for the next run."""

import os
import signal
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from io import BufferedWriter
from pathlib import Path
from typing import Self

import anyio
import msgspec

from earnest.core.record import Record
from earnest.system import processes
from earnest.system.files import open_creating, remove_scratch, writing
from earnest.system.processes import Identity, Process

GRACE_SECONDS = 3.0
# Only a process that is stuck in the kernel, or has become another user's, outlasts KILL.
_KILL_SECONDS = 5.0
_SECONDS_TO_RECORD = 60
_LINEAGE = "EARNEST_LINEAGE"


@dataclass
class ProcessTree:
    """A command and all of its descendants."""

    tag: str
    """Inherited through a variable, so that neither `setsid` nor a parent's death loses a process."""
    boot: str
    since: float
    owner: Identity | None
    members: set[Identity] = field(default_factory=set)
    """Those seen so far."""
    temporary_root: str = field(default_factory=tempfile.gettempdir)
    temporary_folders: list[str] = field(default_factory=list)

    @classmethod
    def new(cls, temporary: Sequence[Path] = ()) -> Self:
        table = processes.table
        owner, folders = processes.identify(os.getpid()), [*map(str, temporary)]
        return cls(os.urandom(8).hex(), table.boot(), table.now(), owner, temporary_folders=folders)

    @property
    def variables(self) -> dict[str, str]:
        """Keeps the tags of an Earnest that is running this one."""
        return {_LINEAGE: " ".join([*os.environ.get(_LINEAGE, "").split(), self.tag])}

    @property
    def scratch(self) -> Path:
        """Where its temporary files go if it is confined."""
        return Path(self.temporary_root, f"earnest-{self.tag}")

    @property
    def is_orphaned(self) -> bool:
        if self.owner is None or self.boot != processes.table.boot():
            return True
        return processes.identify(self.owner.pid) != self.owner

    def adopt(self, pid: int) -> None:
        if identity := processes.identify(pid):
            self.members.add(identity)

    def pids(self, session: int) -> list[int]:
        return [process.identity.pid for process in self._living(session)]

    async def end(self, session: int | None = None) -> int:
        """TERM, a grace period, KILL. Gives the number of processes that it found running.

        `session` is that of a leader that was alive a moment ago, so that its number was not reused yet.
        """
        with anyio.CancelScope(shield=True):
            living = self._living(session)
            count = len(living)
            _send(living, signal.SIGTERM)
            _send(living, signal.SIGCONT)  # A stopped process cannot act on TERM.
            kill_at, pause = anyio.current_time() + GRACE_SECONDS, 0.001
            while living and anyio.current_time() < kill_at + _KILL_SECONDS:
                await anyio.sleep(pause)
                pause = min(2 * pause, 0.05)
                living = self._living(session)
                if anyio.current_time() >= kill_at:
                    _send(living, signal.SIGKILL)
        return count

    def _living(self, session: int | None) -> list[Process]:
        if self.boot != processes.table.boot():
            return []
        # The command began a session, so all who share one with a member descend from it too.
        ours = os.getsid(0)
        others = [p for p in processes.started_since(self.since) if p.session != ours]
        living: list[Process] = []
        joining = [p for p in others if p.session == session or self._knows(p)]
        while joining:
            living += joining
            pids, sessions = {p.identity.pid for p in living}, {p.session for p in living}
            others = [p for p in others if p.identity.pid not in pids]
            joining = [p for p in others if p.parent in pids or p.session in sessions]
        self.members.update(process.identity for process in living)
        return living

    def _knows(self, process: Process) -> bool:
        if process.identity in self.members:
            return True
        return self.tag in processes.table.variable(process.identity.pid, _LINEAGE).split()


def _send(living: list[Process], number: signal.Signals) -> None:
    # Oldest first, so that a parent is not left to replace or report the children that it loses.
    for process in sorted(living, key=lambda process: (process.started, process.identity.pid)):
        with suppress(ProcessLookupError, PermissionError):
            os.kill(process.identity.pid, number)


class ProcessRegistry(Record, frozen=True):
    """One file for each running command, whose last whole line holds. With no folder it keeps nothing."""

    folder: Path | None

    def record(self, process_tree: ProcessTree) -> None:
        """Not synced, because a power cut ends the processes too."""
        if self.folder:
            path = self.folder / f"{process_tree.tag}.json"
            with writing(path), BufferedWriter(open_creating(path, "a")) as file:
                file.write(msgspec.json.encode(process_tree) + b"\n")

    def forget(self, process_tree: ProcessTree) -> None:
        for folder in (process_tree.scratch, *map(Path, process_tree.temporary_folders)):
            remove_scratch(folder)
        if self.folder:
            (self.folder / f"{process_tree.tag}.json").unlink(missing_ok=True)

    def orphans(self) -> list[ProcessTree]:
        trees = map(_recorded, self.folder.glob("*.json") if self.folder else ())
        return [process_tree for process_tree in trees if process_tree and process_tree.is_orphaned]


def _recorded(path: Path) -> ProcessTree | None:
    with suppress(FileNotFoundError):  # It has just finished.
        try:
            return msgspec.json.decode(path.read_bytes().split(b"\n")[-2], type=ProcessTree)
        except (IndexError, msgspec.DecodeError):
            # Its owner is about to write it, or died before starting anything.
            if time.time() - path.stat().st_mtime > _SECONDS_TO_RECORD:
                path.unlink()
    return None
