"""Keeps the logs within a size. The journal and the reports are small, and are never rotated."""

import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import anyio

from earnest.journal.summaries import issue_lock
from earnest.system.locks import holder

MOST_BYTES = 500_000_000

_ROTATE_SECONDS = 3600
_TARGET_SHARE = 0.8
_FRESH_SECONDS = 3600
"""Newer files always stay: they may belong to a queue, whose items have no issue's lock."""


class _Log(NamedTuple):
    changed_at: float
    size: int
    path: Path


async def keep_rotating(state_dir: Path) -> None:
    while True:
        await rotate_if_due(state_dir)
        await anyio.sleep(_ROTATE_SECONDS)


async def rotate_if_due(state_dir: Path) -> None:
    """Measuring the logs costs more than a short run should pay each time. A failure never ends the work."""
    stamp = state_dir / "logs" / ".rotated"
    try:
        is_fresh = stamp.exists() and time.time() - stamp.stat().st_mtime < _ROTATE_SECONDS
        if stamp.parent.is_dir() and not is_fresh:
            stamp.touch()
            await anyio.to_thread.run_sync(rotate, state_dir)
    except OSError as error:
        logging.getLogger(__name__).warning("Old logs cannot be removed: %s", error)


def rotate(state_dir: Path, most_bytes: int = MOST_BYTES) -> None:
    """Above the limit, removes the oldest files of issues that nobody is running, until well below it."""
    folder = state_dir / "logs"
    logs = sorted(_logs(folder))
    total = sum(log.size for log in logs)
    if total <= most_bytes:
        return
    for log in logs:
        if total <= most_bytes * _TARGET_SHARE or log.changed_at > time.time() - _FRESH_SECONDS:
            return
        if not holder(issue_lock(state_dir, log.path.relative_to(folder).parts[0])):
            log.path.unlink(missing_ok=True)
            total -= log.size
            with suppress(OSError):  # It goes with its last file.
                log.path.parent.rmdir()


def _logs(folder: Path) -> Iterator[_Log]:
    for path in folder.glob("*/**/*"):
        try:
            if path.is_file():
                stat = path.stat()
                yield _Log(stat.st_mtime, stat.st_size, path)
        except FileNotFoundError:
            continue  # Another process renamed or rotated it.
