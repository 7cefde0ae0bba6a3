"""The worktrees that agents work in: where they are, their setup, and temporary ones."""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import anyio

from earnest.engine.bases import Base
from earnest.evidence.setup import prepare_tree
from earnest.evidence.siblings import find_siblings, share_siblings
from earnest.git import excludes
from earnest.git.ignored_files import IgnoredFiles
from earnest.git.ref_deletion import delete_ref
from earnest.git.repository import Repository
from earnest.git.worktree import Worktree
from earnest.journal.log_files import log_folder
from earnest.system.launcher import Launcher
from earnest.system.locks import holder, locked


@dataclass(frozen=True)
class Worktrees:
    """Makes and prepares one repository's worktrees."""

    repository: Repository
    copy: Sequence[str]
    """The ignored files that each worktree gets from the user's checkout."""
    launcher: Launcher
    notify: Callable[[str], None]

    @cached_property
    def excludes(self) -> list[str]:
        """Patterns for what is never committed."""
        return [*excludes.users_own(self.repository.git), *excludes.TOOL_CACHES, *excludes.copied(self.copy)]

    def of_branch(self, branch: str) -> Worktree:
        """An issue's worktree, which may not exist yet."""
        repository, name = self.repository, Path("issues", branch.replace("/", "-"))
        is_former = (repository.former_data_dir / name).exists()
        return Worktree(
            repository, (repository.former_data_dir if is_former else repository.data_dir) / name, branch
        )

    async def prepare(
        self, worktree: Worktree, base: Base, fork: str, subject: str, *, keep_edits: bool = True
    ) -> None:
        """Runs setup in a clean worktree, once for each commit that its change starts from."""
        siblings = find_siblings(self.repository.root, base.rules, self.launcher.hidden)
        beside = await share_siblings(siblings, self.repository, worktree.path, self.notify)
        if is_prepared(worktree, base, fork):
            return
        ignored = IgnoredFiles(worktree)
        by_others = await ignored.added() if worktree.prepared.exists() else []
        log = log_folder(self.repository.state_dir, subject) / "setup.log"
        worktree.exclude(self.excludes)
        worktree.preparing.touch()
        try:
            await prepare_tree(worktree.path, base.rules, self.repository, self.launcher, log, beside)
        finally:
            with anyio.CancelScope(shield=True):
                if ref := await worktree.clean_after_setup(subject if keep_edits else None):
                    self.notify(f"Tracked files changed during setup. Those changes are kept as {ref}.")
            worktree.preparing.unlink()
        await ignored.note_setup(but=by_others)
        worktree.prepared.write_text(_setup_stamp(base, fork))

    @asynccontextmanager
    async def temporary(self, branch: str, start: str, *, keep_work: bool) -> AsyncIterator[Worktree]:
        """A temporary worktree, used by one command at a time. Leftovers of a killed command are removed.

        With `keep_work` the branch stays for the next command, and uncommitted edits are set aside.
        """
        repository = self.repository
        worktree = Worktree(repository, repository.data_dir / "scratch" / branch, branch)
        lock = repository.state_dir / "scratch" / f"{branch}.lock"
        if holder(lock):
            self.notify(f"Waiting for another command, which is using {branch}…")
        async with locked(lock):
            await self.launcher.end_orphans()
            await self._remove(worktree, start, keep_work)
            try:
                with anyio.CancelScope(shield=True):
                    await (worktree.create if keep_work else worktree.create_afresh)(start, self.excludes)
                yield worktree
            finally:
                with anyio.CancelScope(shield=True):
                    await self._remove(worktree, start, keep_work)

    async def set_aside(self, worktree: Worktree, head: str) -> None:
        """Resets the worktree to `head`, and tells the user which ref keeps what was there."""
        with anyio.CancelScope(shield=True):
            if ref := await worktree.discard(head, keep_as=worktree.branch):
                self.notify(f"Unfinished edits are kept as {ref}.")

    async def _remove(self, worktree: Worktree, start: str, keep_work: bool) -> None:
        repository, ref = self.repository, f"refs/heads/{worktree.branch}"
        if worktree.exists:
            await worktree.remove_stale_locks()
            if keep_work:
                await self.set_aside(worktree, await repository.commit_of(ref) or start)
            await worktree.remove()
        if not keep_work and not await repository.checkout_of(worktree.branch):
            await delete_ref(repository, ref)


def is_prepared(worktree: Worktree, base: Base, fork: str) -> bool:
    if not base.rules.setup and not base.rules.copy:
        return True
    return worktree.prepared.exists() and worktree.prepared.read_text() == _setup_stamp(base, fork)


def _setup_stamp(base: Base, fork: str) -> str:
    return repr((fork, base.rules.setup, base.rules.copy))
