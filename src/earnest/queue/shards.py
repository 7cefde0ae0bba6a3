"""The worktrees in which items are worked on and judged, one item at a time."""

from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import anyio

from earnest.engine.bases import Base
from earnest.engine.context import RunContext
from earnest.git.excludes import literal
from earnest.git.ref_deletion import delete_ref
from earnest.git.worktree import Worktree
from earnest.system.files import remove_scratch
from earnest.system.locks import locked


@dataclass(frozen=True)
class Shard:
    """One worktree of a queue."""

    worktree: Worktree
    from_setup: tuple[str, ...]

    @property
    def folder(self) -> Path:
        return self.worktree.path

    async def reclaim(self) -> None:
        """Repairs it after an agent or a predicate, which may have been killed during a git command."""
        await self.worktree.remove_stale_locks()

    async def show(self, commit: str) -> None:
        """Leaves the commit's files and what setup made. Ignored files go too: they are in no commit."""
        await self.reclaim()
        await self.worktree.discard(commit)
        spared = [f"--exclude={literal(path)}" for path in self.from_setup]
        await self.worktree.git.run("clean", "--quiet", "--force", "--force", "-d", "-x", *spared)


class Shards:
    """Made as they are needed, so there are never more than the scheduler runs at once."""

    def __init__(self, context: RunContext, base: Base, queue: str) -> None:
        self._context, self._base, self._queue = context, base, queue
        self._folder = context.repository.data_dir / "queues" / queue
        self._prefix = f"queue-shard/{queue}"
        self._free: deque[Shard] = deque()
        self._numbers = count(1)

    @asynccontextmanager
    async def lease(self, commit: str) -> AsyncIterator[Shard]:
        """A worktree as its last item left it. A new one is set up at `commit`."""
        shard = self._free.popleft() if self._free else await self._new(commit)
        try:
            yield shard
        finally:
            if shard.worktree.exists:
                self._free.append(shard)

    async def _new(self, commit: str) -> Shard:
        context, number = self._context, next(self._numbers)
        worktree = Worktree(context.repository, self._folder / str(number), f"{self._prefix}/{number}")
        await worktree.create_afresh(commit, context.worktrees.excludes)
        await context.worktrees.prepare(
            worktree, self._base, commit, f"queue-{self._queue}", keep_edits=False
        )
        made = await worktree.git.run("ls-files", "--others", "--directory", "-z")
        return Shard(worktree, tuple(made.paths))

    async def remove(self) -> None:
        """Those of a run that was killed too. All work worth keeping is in the branch's refs."""
        repository = self._context.repository
        git = repository.git
        self._free.clear()
        await anyio.to_thread.run_sync(remove_scratch, self._folder)
        listed = await git.text("for-each-ref", "--format=%(refname)", f"refs/heads/{self._prefix}")
        async with locked(repository.state_dir / "worktrees.lock"):
            for ref in listed.splitlines():
                # Git forgets a worktree whose folder is gone, and complains of one that it never knew.
                own = self._folder / ref.rpartition("/")[2]
                await git.attempt("worktree", "remove", "--force", "--force", str(own))
                await delete_ref(repository, ref)
