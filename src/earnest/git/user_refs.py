"""Saves the stash entries, branches and tags that an agent without a sandbox deletes."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import msgspec

from earnest.git.repository import Repository
from earnest.system.files import write_atomically

Refs = dict[str, str]
"""The name of a ref, by the id of its object."""

_STASH = "refs/stash"


@asynccontextmanager
async def keeping_user_refs(
    repository: Repository, record: Path, notify: Callable[[str], None]
) -> AsyncIterator[None]:
    """Saves the refs lost during the block. `record` lets the next call do so if this one is killed."""
    before = await _user_refs(repository)
    if record.exists():
        await _keep_lost(repository, msgspec.json.decode(record.read_bytes(), type=Refs), before, notify)
    write_atomically(record, msgspec.json.encode(before), durable=False)
    try:
        yield
    finally:
        with anyio.CancelScope(shield=True):
            await _keep_lost(repository, before, await _user_refs(repository), notify)
            record.unlink(missing_ok=True)


async def _user_refs(repository: Repository) -> Refs:
    git, own = repository.git, (f"{repository.data_dir}/", f"{repository.data_dir.resolve()}/")
    fields = "--format=%(objectname) %(refname) %(worktreepath)"
    listed = await git.text("for-each-ref", fields, "refs/heads", "refs/tags", _STASH)
    rows = [line.split(" ", 2) for line in listed.split("\n") if line]
    refs = {found: name for found, name, checkout in rows if not checkout.startswith(own)}
    if any(name == _STASH for _, name, _ in rows):
        refs |= dict.fromkeys((await git.text("rev-list", "--walk-reflogs", _STASH, "--")).split(), _STASH)
    return refs


async def _keep_lost(repository: Repository, before: Refs, now: Refs, notify: Callable[[str], None]) -> None:
    """Saves lost commits under new refs. The old refs are not restored: the user may have deleted them."""
    for found, name in before.items():
        if found in now:
            continue
        unreached = await repository.git.attempt("rev-list", "-1", found, "--not", "--all", "--")
        if unreached.text:
            ref = f"refs/earnest/recovered/{time.time_ns()}"
            await repository.git.run("update-ref", ref, found)
            notify(_advice(name, ref))


def _advice(name: str, ref: str) -> str:
    if name == _STASH:
        return (
            "An entry left your stash while an agent was at work, and may be part of its change. "
            f"`git stash store {ref}` puts it back."
        )
    return f"{name} lost commits while an agent was at work. They are kept as {ref}."
