"""The machine's processes. All that differs between Linux and other systems is here."""

import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class Identity:
    """Unlike a pid alone, it is never given out again before the next boot."""

    pid: int
    started: float


@dataclass(frozen=True)
class Process:
    identity: Identity
    parent: int
    session: int


class ProcessTable(Protocol):
    def boot(self) -> str:
        """Differs between boots wherever `now` starts again at each."""

    def now(self) -> float:
        """No later than the start time of any process that is created from now on."""

    def pids(self) -> set[int]: ...

    def find(self, pid: int) -> Process | None:
        """None once it has exited."""

    def variable(self, pid: int, name: str) -> str:
        """Empty if it is not set or not ours to read."""


class LinuxTable:
    """Reads /proc itself: that is several times cheaper than psutil, and setting the clock moves nothing."""

    _KERNEL_THREAD = 0x200000
    # Fields of /proc/PID/stat, counted from the one after the program's name.
    _STATE, _PARENT, _SESSION, _FLAGS, _THREADS, _STARTED, _ENV_START, _ENV_END = 0, 1, 3, 6, 17, 19, 47, 48

    def boot(self) -> str:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()

    def now(self) -> float:
        return int(time.clock_gettime(time.CLOCK_BOOTTIME) * os.sysconf("SC_CLK_TCK")) - 1

    def pids(self) -> set[int]:
        return {int(name) for name in os.listdir("/proc") if name.isdigit()}  # noqa: PTH208

    def find(self, pid: int) -> Process | None:
        if not (stat := self._stat(pid)):
            return None
        identity = Identity(pid, int(stat[self._STARTED]))
        return Process(identity, int(stat[self._PARENT]), int(stat[self._SESSION]))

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
            if not stat or stat[self._ENV_START] == stat[self._ENV_END] != b"0":
                break
            time.sleep(0.001)  # It reads as empty in the middle of an exec.
        return []

    def _stat(self, pid: int) -> list[bytes]:
        """Empty unless the process is a living program."""
        try:
            descriptor = os.open(f"/proc/{pid}/stat", os.O_RDONLY)
            try:
                stat = os.read(descriptor, 4096).rpartition(b")")[2].split()
            finally:
                os.close(descriptor)
        except OSError:
            return []
        if not stat or int(stat[self._FLAGS]) & self._KERNEL_THREAD:
            return []
        return [] if stat[self._STATE] in b"ZX" and int(stat[self._THREADS]) <= 1 else stat


class PortableTable:
    def __init__(self) -> None:
        import psutil  # Deferred: Linux never needs it.

        self._psutil = psutil

    def boot(self) -> str:
        return ""

    def now(self) -> float:
        return time.time() - 2  # Some systems round start times down.

    def pids(self) -> set[int]:
        return set(self._psutil.pids())

    def find(self, pid: int) -> Process | None:
        try:
            process = self._psutil.Process(pid)
            if process.status() == self._psutil.STATUS_ZOMBIE:
                return None
            return Process(Identity(pid, process.create_time()), process.ppid(), os.getsid(pid))
        except (self._psutil.Error, OSError):
            return None

    def variable(self, pid: int, name: str) -> str:
        try:
            return self._psutil.Process(pid).environ().get(name, "")
        except (self._psutil.Error, OSError):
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
        if not (unseen := table.pids() - seen):
            break
        found += map(table.find, unseen)
        seen |= unseen
    return [process for process in found if process and process.identity.started >= moment]
