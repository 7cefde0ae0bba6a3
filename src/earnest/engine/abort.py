"""Stops issues that another process is running. Their work is kept, and they can be resumed."""

import os
import signal
import time
import uuid
from collections.abc import Callable, Sequence

import anyio
import psutil

from earnest.core.events import MessageSent
from earnest.core.summary import ACTIVE
from earnest.journal.journal import Journal
from earnest.journal.summaries import issue_lock
from earnest.system.locks import holder

_BEFORE_KILL = 10


async def abort(journal: Journal, issues: Sequence[str], grace: float) -> list[str]:
    """Stops the issues, and returns those still locked. Signals a process only if it runs no other issue."""
    state_dir = journal.database.path.parent

    def held() -> list[str]:
        return [issue for issue in issues if holder(issue_lock(state_dir, issue))]

    owners = {s.id: holder(issue_lock(state_dir, s.id)) for s in journal.summaries.in_states(ACTIVE)}
    busy_elsewhere = {owner.pid for issue, owner in owners.items() if owner and issue not in issues}
    # Only this host's pids: one from a container that shares this checkout means another process here.
    local = [owner for owner in owners.values() if owner and owner.host == os.uname().nodename]
    pids = {owner.pid for owner in local if owner.purpose == "run"} - busy_elsewhere
    # A psutil.Process checks its start time, so it never signals another process that reuses the pid.
    processes = [psutil.Process(pid) for pid in pids if pid and psutil.pid_exists(pid)]

    for issue in held():
        history = journal.history(issue)
        if not history.is_empty:
            history.append(MessageSent(uuid.uuid4().hex[:8], "abort"))
    _signal(processes, signal.SIGINT)
    for timeout, then in ((grace, signal.SIGTERM), (_BEFORE_KILL, signal.SIGKILL)):
        if await _soon(lambda: not held(), timeout):
            return []
        _signal(processes, then)
    await _soon(lambda: not held(), 2)
    return held()


def _signal(processes: list[psutil.Process], number: signal.Signals) -> None:
    for process in processes:
        try:
            process.send_signal(number)
        except psutil.NoSuchProcess:
            continue  # It has already stopped.


async def _soon(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        await anyio.sleep(0.05)
    return True
