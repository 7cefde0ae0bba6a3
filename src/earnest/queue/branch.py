"""The queue's branch. It is never checked out: each finished item moves it in one atomic step."""

import anyio

from earnest.errors import EarnestError
from earnest.git.merge import commit_tree, has_taken_in, merge_trees, tree_of
from earnest.git.ref_deletion import delete_ref, recover_from_killed_deletion
from earnest.git.repository import Repository
from earnest.git.worktree import remove_stale_lock
from earnest.queue.model import branch_of, key_of
from earnest.system.locks import Lock, holder, try_lock


class QueueBranch:
    """The branch that collects a queue's finished items."""

    def __init__(self, repository: Repository, queue: str) -> None:
        self.repository, self.name = repository, branch_of(queue)
        self.folder = repository.state_dir / "queues" / queue
        self._ref, self._holding = f"refs/heads/{self.name}", f"refs/earnest/queues/{queue}"
        self._landing = anyio.Lock()
        self._found: str | None = None
        self._held: dict[str, str] = {}

    def own(self) -> Lock:
        if taken := try_lock(self.folder / "lock", "queue"):
            return taken
        owner = holder(self.folder / "lock")
        who = f"Process {owner.pid} on {owner.host}" if owner else "Another process"
        raise EarnestError(f"{who} is working on {self.name}.", "Wait for it, or end it.", kind="locked")

    async def start_from(self, base: str) -> str:
        """Where work goes on: its own head, unless it has nothing that the base lacks. Changes nothing."""
        if await self.repository.commit_of("refs/heads/queue"):
            raise EarnestError(
                f"Git cannot have {self.name} beside your branch queue.", "Rename that branch."
            )
        head = self._found = await self._head()
        return head if head and not await has_taken_in(self.repository.git, base, head) else base

    async def open(self, start: str) -> None:
        """Call only while owning it, so that no lock of git's here has an owner."""
        git, folder = self.repository.git, self.repository.common_dir
        await recover_from_killed_deletion(self.repository)
        for lock in (folder / f"{self._ref}.lock", *(folder / self._holding).glob("*.lock")):
            await remove_stale_lock(lock)
        await git.run("update-ref", self._ref, start, self._found or "")
        listed = await git.text("for-each-ref", "--format=%(refname) %(objectname)", self._holding)
        self._held = dict(line.split() for line in listed.splitlines())

    async def head(self) -> str:
        if head := await self._head():
            return head
        raise EarnestError(f"The branch {self.name} was deleted.", "Run the same command again.", kind="git")

    async def _head(self) -> str | None:
        found = await self.repository.git.text(
            "for-each-ref", "--format=%(objectname) %(worktreepath)", self._ref
        )
        head, _, checkout = found.partition(" ")
        if checkout:
            raise EarnestError(
                f"{self.name} is checked out in {checkout}, whose files would fall behind it.",
                "Run `git switch --detach` there, then the same command again.",
                kind="git",
            )
        return head or None

    async def hold(self, item: str, commit: str) -> None:
        """Keeps work until it is judged, so that a kill in between does not have it paid for twice."""
        await self.repository.git.run("update-ref", self._hold_of(item), commit)
        self._held[self._hold_of(item)] = commit

    def held(self, item: str) -> str | None:
        return self._held.get(self._hold_of(item))

    async def release(self, item: str) -> None:
        if self._held.pop(self._hold_of(item), None):
            await delete_ref(self.repository, self._hold_of(item))

    def _hold_of(self, item: str) -> str:
        return f"{self._holding}/{key_of(item)}"

    async def land(self, commit: str) -> tuple[str, ...]:
        """Puts one commit's change on top, unless there are conflicts: then it gives their paths."""
        git = self.repository.git
        async with self._landing:
            head = await self.head()
            merged = await merge_trees(git, head, commit, since=f"{commit}^")
            if not merged.conflicts and merged.tree != await tree_of(git, head):
                _, _, message = (await git.text("cat-file", "commit", commit)).partition("\n\n")
                landed = await commit_tree(git, merged.tree, [head], f"{message}\n")
                await git.run("update-ref", self._ref, landed, head)
            return merged.conflicts
