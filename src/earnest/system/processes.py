"""The machine's processes. All that differs between Linux and other systems is here."""

import math
import os
import sys
import time
from functools import cache
from io import FileIO
from pathlib import Path
from typing import Protocol

from earnest.core.record import Record

_EXACT_FLOATS = 1 << 53


class Identity(Record, frozen=True):
    """Unlike a pid alone, it is never given out again before the next boot."""

    pid: int
    started: float
    """Stands for its start time, and stays the same when the clock is set."""


class Process(Record, frozen=True):
    """One process, with its parent and session."""

    identity: Identity
    started: float
    """On the clock of `ProcessTable.now`."""
    parent: int
    session: int


class ProcessTable(Protocol):
    """Lists and inspects the machine's processes."""

    def boot(self) -> str:
        """Differs between boots wherever `now` starts again at each."""

    def now(self) -> float:
        """No later than the start time of any process that is created from now on."""

    def pids(self, since: float) -> set[int]:
        """At least all that were started from that moment on."""

    def find(self, pid: int) -> Process | None:
        """None once it has exited."""

    def variable(self, pid: int, name: str) -> str:
        """Empty if it is not set or not ours to read."""


class LinuxTable:
    """Reads /proc itself: that is several times cheaper than psutil, and setting the clock moves nothing."""

    _KERNEL_THREAD = 0x200000
    # Fields of /proc/PID/stat, counted from the one after the program's name.
    _STATE, _PARENT, _SESSION, _FLAGS, _THREADS, _STARTED, _ENV_START, _ENV_END = 0, 1, 3, 6, 17, 19, 47, 48

    def __init__(self) -> None:
        self._starts: dict[tuple[str, int], float] = {}

    def boot(self) -> str:
        return _boot_id()

    def now(self) -> float:
        return int(time.clock_gettime(time.CLOCK_BOOTTIME) * os.sysconf("SC_CLK_TCK")) - 1

    def pids(self, since: float) -> set[int]:
        """Reads each start time once. A recycled pid is read again, because its folder has a new inode."""
        with os.scandir("/proc") as entries:
            listed = [(entry.name, entry.inode()) for entry in entries if entry.name.isdigit()]
        known = self._starts
        self._starts = starts = {key: known[key] if key in known else self._start(key[0]) for key in listed}
        return {int(name) for (name, _), started in starts.items() if started >= since}

    def _start(self, name: str) -> float:
        stat = self._stat(int(name))
        return int(stat[self._STARTED]) if stat else math.inf

    def find(self, pid: int) -> Process | None:
        if not self._is_living_program(stat := self._stat(pid)):
            return None
        identity = Identity(pid, int(stat[self._STARTED]))
        return Process(identity, identity.started, int(stat[self._PARENT]), int(stat[self._SESSION]))

    def variable(self, pid: int, name: str) -> str:
        prefix = f"{name}=".encode()
        values = (entry.removeprefix(prefix) for entry in self._environment(pid) if entry.startswith(prefix))
        return os.fsdecode(next(values, b""))

    def _environment(self, pid: int) -> list[bytes]:
        for _ in range(50):
            try:
                if content := Path(f"/proc/{pid}/environ").read_bytes():
                    return content.split(b"\0")
            except OSError:
                break
            stat = self._stat(pid)
            if not self._is_living_program(stat) or stat[self._ENV_START] == stat[self._ENV_END] != b"0":
                break
            time.sleep(0.001)  # It reads as empty in the middle of an exec.
        return []

    def _stat(self, pid: int) -> list[bytes]:
        try:
            with FileIO(f"/proc/{pid}/stat") as file:
                return file.read(4096).rpartition(b")")[2].split()
        except OSError:
            return []

    def _is_living_program(self, stat: list[bytes]) -> bool:
        if not stat or int(stat[self._FLAGS]) & self._KERNEL_THREAD:
            return False
        return stat[self._STATE] not in b"ZX" or int(stat[self._THREADS]) > 1


@cache
def _boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


class PortableTable:
    """The `ProcessTable` for systems without Linux's /proc, through psutil."""

    def __init__(self) -> None:
        import psutil  # Deferred: Linux never needs it.

        self._psutil = psutil

    def boot(self) -> str:
        return ""

    def now(self) -> float:
        return time.time() - 2  # Some systems round start times down.

    def pids(self, since: float) -> set[int]:
        return set(self._psutil.pids())

    def find(self, pid: int) -> Process | None:
        try:
            process = self._psutil.Process(pid)
            if process.status() == self._psutil.STATUS_ZOMBIE:
                return None
            # On macOS `create_time` shifts when the clock is set. The hash is of the start time as it was.
            identity = Identity(pid, hash(process) % _EXACT_FLOATS)
            return Process(identity, process.create_time(), process.ppid(), os.getsid(pid))
        except (self._psutil.Error, OSError):
            return None

    def variable(self, pid: int, name: str) -> str:
        try:
            return self._psutil.Process(pid).environ().get(name, "")
        except (self._psutil.Error, OSError, SystemError):  # The last, on macOS, for some processes.
            return ""


table: ProcessTable = LinuxTable() if sys.platform == "linux" else PortableTable()


def identify(pid: int) -> Identity | None:
    process = table.find(pid)
    return process.identity if process else None


def started_since(moment: float) -> list[Process]:
    found: list[Process | None] = []
    seen: set[int] = set()
    # A daemon that forks and exits during one pass shows up in the next.
    for _ in range(5):
        if not (unseen := table.pids(moment) - seen):
            break
        found += map(table.find, unseen)
        seen |= unseen
    return [process for process in found if process and process.started >= moment]
