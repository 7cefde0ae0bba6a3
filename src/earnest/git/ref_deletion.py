"""Deletes Earnest's own refs. That takes `packed-refs.lock`, which the whole repository shares."""

from pathlib import Path

import anyio

from earnest.git.repository import Repository
from earnest.git.worktree import remove_stale_lock
from earnest.system.locks import locked

_SECONDS_TO_LOCK = 5
"""How soon after its start a git process has taken the lock, on a busy machine too."""
_SECONDS_TO_FINISH = 3


async def delete_ref(repository: Repository, ref: str) -> bool:
    """Deletes a ref that the caller owns, and returns whether it is gone.

    If another process holds the lock, the ref stays, which is not an error.
    """
    lock, note = repository.common_dir / "packed-refs.lock", repository.state_dir / "deleting-a-ref"
    async with locked(repository.state_dir / "ref-deletion.lock", None):
        await _remove_if_own(lock, note)
        await remove_stale_lock(repository.common_dir / f"{ref}.lock")
        if not lock.exists():
            note.touch()
        with anyio.CancelScope(shield=True):
            deleted = await repository.git.attempt("update-ref", "-d", ref)
            if deleted.code >= 0:  # Else a signal ended it, perhaps while it had the lock.
                note.unlink(missing_ok=True)
    return deleted.ok


async def recover_from_killed_deletion(repository: Repository) -> None:
    """Removes the lock that a killed `delete_ref` left, so that the user's own git works again."""
    if (note := repository.state_dir / "deleting-a-ref").exists():
        async with locked(repository.state_dir / "ref-deletion.lock", None):
            await _remove_if_own(repository.common_dir / "packed-refs.lock", note)


async def _remove_if_own(lock: Path, note: Path) -> None:
    """Removes `lock` if a killed deletion of ours left it.

    The note is written while there is no lock, just before git starts, and only a kill leaves it. So the lock
    is ours if it appeared right after the note, and no running git releases it.
    """
    noted, taken = _modified_at(note), _modified_at(lock)
    if noted and taken and 0 <= taken - noted <= _SECONDS_TO_LOCK:
        with anyio.move_on_after(_SECONDS_TO_FINISH):
            while _modified_at(lock) == taken:
                await anyio.sleep(0.05)
        if _modified_at(lock) == taken:
            lock.unlink(missing_ok=True)
    note.unlink(missing_ok=True)


def _modified_at(path: Path) -> float | None:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return None
