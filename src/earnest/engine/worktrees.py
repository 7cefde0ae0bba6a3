"""A worktree that lasts for one command."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from earnest.engine.context import RunContext
from earnest.git.worktree import Worktree
from earnest.system.locks import holder, locked


@asynccontextmanager
async def scratch_worktree(
    context: RunContext, branch: str, start: str, *, keep_work: bool
) -> AsyncIterator[Worktree]:
    """One command at a time has it. The next clears away what a killed one left.

    With `keep_work` the branch stays and is gone on with, and edits that were not committed are set aside.
    """
    repository = context.repository
    worktree = Worktree(repository, repository.data_dir / "scratch" / branch, branch)

    async def clear_away() -> None:
        if worktree.exists:
            await worktree.remove_stale_locks()
            if keep_work:
                await set_aside(
                    context, worktree, await repository.commit_of(f"refs/heads/{branch}") or start
                )
            await worktree.remove()
        if not keep_work and not await repository.checkout_of(branch):
            await repository.git.run("update-ref", "-d", f"refs/heads/{branch}")

    lock = repository.state_dir / "scratch" / f"{branch}.lock"
    if holder(lock):
        context.notify(f"Waiting for another command, which is using {branch}…")
    async with locked(lock):
        await context.launcher.end_orphans()
        await clear_away()
        try:
            with anyio.CancelScope(shield=True):
                await worktree.create(start, context.excludes)
            yield worktree
        finally:
            with anyio.CancelScope(shield=True):
                await clear_away()


async def set_aside(context: RunContext, worktree: Worktree, head: str) -> None:
    """Goes back to `head`, and tells the user where whatever came after it is."""
    with anyio.CancelScope(shield=True):
        if ref := await worktree.discard(head, keep_as=worktree.branch):
            context.notify(f"Unfinished edits are kept as {ref}.")
