"""Limits on the memory and the processes of one command with all that it starts."""

from collections.abc import Sequence

from earnest.core.record import Record

_MEGABYTE = 1 << 20


class Limits(Record, frozen=True):
    """The most that a command may use. None: no limit."""

    megabytes: int | None = None
    processes: int | None = None

    def exceeded_by(self, pids: Sequence[int]) -> str | None:
        """A sentence on the limit that these processes are over, if any."""
        if self.processes and len(pids) > self.processes:
            return f"It had {len(pids)} processes, and `max_processes` under [sandbox] is {self.processes}."
        if self.megabytes and (used := sum(map(_resident_bytes, pids)) // _MEGABYTE) > self.megabytes:
            return f"It used {used} MB, and `max_memory_mb` under [sandbox] is {self.megabytes}."
        return None


def _resident_bytes(pid: int) -> int:
    import psutil  # Deferred: most runs set no limit.

    try:
        return int(psutil.Process(pid).memory_info().rss)
    except psutil.Error:
        return 0  # It has just ended.
