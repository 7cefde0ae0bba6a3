"""A linked worktree on an issue's branch. Between steps it is clean."""

from __future__ import annotations

import hashlib
import os
import shutil
import time
from collections.abc import Iterable, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass
from pathlib import Path

import anyio

from earnest.core.record import Record
from earnest.errors import EarnestError
from earnest.git.cli import Git
from earnest.git.excludes import installations, literal
from earnest.git.filters import settle_index, share_keys
from earnest.git.merge import commit_tree, tree_of
from earnest.git.repository import MARK, Repository
from earnest.git.sign_off import sign_off_line
from earnest.git.submodules import Submodules
from earnest.system.locks import locked
from earnest.system.public_text import publishable

FEW_FILES = 200
STATUS_FLAGS = ("--ignore-submodules=dirty", "-unormal", "-z")
"""Dirty submodules are ignored here, since `Submodules` checks them."""
_SHA1_LENGTH = 40
_LOCK_TIMEOUT = 3
"""Seconds in which a git process that outlived its parent will have finished."""


class Status(Record, frozen=True):
    """What `git status` says of a worktree."""

    head: str
    branch: str
    changed: bool
    """Tracked files differ from the commit."""
    staged: bool
    untracked: tuple[str, ...]
    unnormalised: tuple[str, ...]
    """Untouched files that git shows as changed, because of newer line-end or filter settings."""

    @property
    def dirty(self) -> bool:
        return self.changed or bool(self.untracked)


@dataclass(frozen=True)
class Worktree:
    """A git worktree that Earnest made."""

    repository: Repository
    path: Path
    branch: str

    @property
    def git_dir(self) -> Path:
        """Its own folder within the common git directory."""
        try:
            return self.path / (self.path / ".git").read_text().removeprefix("gitdir:").strip()
        except OSError as error:
            raise EarnestError(
                f"{self.path} is no longer a git worktree: its .git file is gone.",
                "`git worktree repair`, in your own checkout, writes it again.",
                kind="git",
            ) from error

    @property
    def git(self) -> Git:
        return Git(self.path, (*self.repository.git_settings, f"core.excludesFile={self._excludes}"))

    @property
    def submodules(self) -> Submodules:
        return Submodules(self)

    @property
    def exists(self) -> bool:
        """Whether the worktree is complete. False if git was killed while checking it out."""
        return (self.path / ".git").is_file() and self._excludes.exists()

    @property
    def _excludes(self) -> Path:
        return self.git_dir / MARK

    @property
    def prepared(self) -> Path:
        """The file that records what setup last ran for."""
        return self.git_dir / "earnest-prepared"

    @property
    def first_commit(self) -> Path:
        """The file that records the change's starting commit, for a retry after failed setup."""
        return self.git_dir / "earnest-first-commit"

    @property
    def preparing(self) -> Path:
        """A marker that exists while setup runs, so that a killed setup's files are not taken for work."""
        return self.git_dir / "earnest-preparing"

    async def create(self, start: str, excludes: Sequence[str]) -> str:
        """Checks out the branch, making it at `start` if it does not exist, and gives its head."""
        git = self.repository.git
        if self.path.exists():
            # It may hold work that git no longer knows of, as after the repository was moved.
            self.path.rename(self.path.with_name(f"{self.path.name}.kept-{time.time_ns()}"))
        async with self.registry:
            add = ("worktree", "add", "--quiet", "--no-checkout")
            if not (await git.attempt(*add, "--no-track", "-b", self.branch, str(self.path), start)).ok:
                await remove_stale_lock(self._ref_lock)
                await git.attempt("worktree", "remove", "--force", "--force", str(self.path))
                await git.attempt("branch", "--no-track", self.branch, start)
                await git.run(*add, str(self.path), self.branch)
                start = await git.text("rev-parse", f"refs/heads/{self.branch}")
        if (sparse := self.git_dir / "info/sparse-checkout").exists():
            # Inherited from the user's checkout. Setup, agents and conflicts need what the checks see.
            sparse.write_text("/*\n")
        share_keys(self.repository.common_dir, self.git_dir)
        await Git(self.path).run("reset", "--quiet", "--hard")
        await settle_index(self.repository.common_dir, self.git_dir / "index")
        await self.submodules.reset()
        self.exclude(excludes)
        return start

    async def create_afresh(self, start: str, excludes: Sequence[str]) -> None:
        """Creates the worktree at `start`, even if an earlier command left its scratch branch behind."""
        if await self.create(start, excludes) != start:
            await self.move_to(start)

    def exclude(self, patterns: Iterable[str]) -> None:
        with self._excludes.open("a", errors="surrogateescape") as excludes:
            excludes.writelines(f"{pattern}\n" for pattern in patterns)

    async def remove(self) -> None:
        async with self.registry:
            await self.repository.git.run("worktree", "remove", "--force", "--force", str(self.path))

    async def status(self) -> Status:
        listing = await self.git.run(
            "status", "--porcelain=v2", "--branch", "--no-renames", "--no-ahead-behind", *STATUS_FLAGS
        )
        facts = dict(line[2:].split(" ", 1) for line in listing.paths if line.startswith("# "))
        entries = [line for line in listing.paths if line[0] in "1u"]
        unnormalised = tuple(filter(None, map(self._path_if_untouched, entries)))
        return Status(
            head=facts["branch.oid"],
            branch=facts["branch.head"],
            changed=len(entries) > len(unnormalised),
            staged=any(entry[2] != "." for entry in entries),
            untracked=tuple(line[2:] for line in listing.paths if line.startswith("? ")),
            unnormalised=unnormalised,
        )

    def _path_if_untouched(self, entry: str) -> str | None:
        _, change, _, mode, _, new_mode, blob, _, path = entry.split(" ", 8)
        if change != ".M" or mode != new_mode or not mode.startswith("100"):
            return None
        with suppress(OSError), (self.path / path).open("rb") as file:
            header = b"blob %d\0" % os.fstat(file.fileno()).st_size
            digest = hashlib.new("sha1" if len(blob) == _SHA1_LENGTH else "sha256", header)
            if hashlib.file_digest(file, lambda: digest).hexdigest() == blob:
                return path
        return None

    async def clean_after_setup(self, keep_as: str | None) -> str | None:
        """Excludes the files that setup made, and undoes its changes to tracked files.

        A person may have edited files meanwhile, so what is undone is saved, as by `discard`.
        """
        await self.submodules.note_setup()
        status = await self.status()
        for path in status.untracked:
            self.exclude(map(literal, await self._files_if_few(path) if path.endswith("/") else [path]))
        return await self.discard(status.head, keep_as) if status.changed else None

    async def _files_if_few(self, folder: str) -> list[str]:
        """What to exclude: a small folder's files, since the coder may add more, or all of a large one."""
        listing = await self.git.run(
            "ls-files", "--others", "--exclude-standard", "-z", f":(literal){folder}"
        )
        return listing.paths if len(listing.paths) <= FEW_FILES else [folder]

    async def commit(self, message: str, since: str | None = None) -> str:
        """Commits all that is here, and gives the head.

        An agent's own commits after `since` stay, unless they rewrote history, added what is excluded,
        have a secret or a local path in their message, or lack a sign-off that is wanted.
        """
        if since:
            await self._show_all_edits()
        await self.submodules.reset(is_work=True)
        status = await self.status()
        await self._forget_operation()
        if installed := await installations(self.git, status.untracked):
            self.exclude(map(literal, installed))
            status = await self.status()
        keep = since is None or since == status.head or await self._acceptable(since, status.head)
        if keep and not status.dirty and status.branch == self.branch:
            return status.head
        if not keep or status.staged or status.branch != self.branch:
            return await self.commit_files(message, status.head if keep or since is None else since)
        if any(path.endswith("/") for path in status.untracked):
            await self._unnest()
        return await self._commit_staged(await self._stage_all(status.unnormalised), message, status.head)

    async def _show_all_edits(self) -> None:
        """Clears assume-unchanged and skip-worktree, with which an agent could keep edits out of commits."""
        listed = (await self.git.run("ls-files", "-v", "-z")).paths
        if marked := os.fsencode("\0".join(entry[2:] for entry in listed if entry[0] in "hsS")):
            for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
                await self.git.run("update-index", flag, "-z", "--stdin", stdin=marked)

    async def commit_files(self, message: str, *parents: str) -> str:
        """Puts the files as they are on top of `parents`, as one commit if they differ."""
        await self.submodules.reset(is_work=True)
        head = await self._commit_staged(await self.snapshot(parents[0]), message, *parents)
        await self.move_to(head)
        return head

    async def commit_tree(self, tree: str, message: str, *parents: str) -> str:
        head = await commit_tree(self.git, tree, parents, f"{message}\n")
        await self.move_to(head)
        return head

    async def snapshot(self, tracked_in: str = "HEAD") -> str:
        """Writes the files as a tree. Whatever was staged by force is unstaged first."""
        await self._show_all_edits()
        await self.git.run("read-tree", "--reset", tracked_in)
        await self._unnest()
        return await self._stage_all()

    async def _unnest(self) -> None:
        """Moves aside the .git of nested repositories, for which git would commit a pointer and no files."""
        untracked = await self.git.run("ls-files", "--others", "--exclude-standard", "-z")
        for folder in (path for path in untracked.paths if path.endswith("/")):
            await self.move_aside(self.path / folder / ".git")

    async def move_aside(self, path: Path) -> Path:
        kept = self.repository.state_dir / "set-aside" / f"{self.path.name}-{time.time_ns()}-{path.name}"
        kept.parent.mkdir(parents=True, exist_ok=True)
        await anyio.to_thread.run_sync(shutil.move, path, kept)
        return kept

    async def _stage_all(self, but: Sequence[str] = ()) -> str:
        await self.git.run("add", "--all", "--sparse")
        if but:
            paths = os.fsencode("\0".join(f":(literal){path}" for path in but))
            await self.git.run(
                "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul", stdin=paths
            )
        return await self.git.text("write-tree")

    async def _commit_staged(self, tree: str, message: str, *parents: str) -> str:
        unchanged = len(parents) == 1 and tree == await tree_of(self.git, parents[0])
        head = parents[0] if unchanged else await commit_tree(self.git, tree, parents, f"{message}\n")
        await self.git.run("update-ref", f"refs/heads/{self.branch}", head)
        return head

    async def _acceptable(self, since: str, head: str) -> bool:
        if not await self.repository.is_ancestor(since, head):
            return False
        added = await self.git.run(
            "log", "--format=", "--name-only", "--diff-filter=A", "-z", f"{since}..{head}"
        )
        ignored = await self.git.attempt("check-ignore", "--no-index", "--stdin", "-z", stdin=added.raw)
        messages = await self.git.text("log", "-z", "--format=%B", f"{since}..{head}")
        wanted = sign_off_line(self.git) or ""
        are_signed_off = all(wanted in message for message in messages.removesuffix("\0").split("\0"))
        return not ignored.raw and publishable(messages) == messages and are_signed_off

    async def discard(self, head: str, keep_as: str | None = None) -> str | None:
        """Resets to `head`. With `keep_as`, first saves what is discarded, and returns that ref."""
        await self.submodules.reset()
        status = await self.status()
        await self._forget_operation()
        if not status.dirty and (status.head, status.branch) == (head, self.branch):
            return None
        ref = None
        if keep_as:
            tips = {status.head, await self.repository.commit_of(f"refs/heads/{self.branch}") or head}
            kept = await commit_tree(
                self.git, await self.snapshot(), sorted(tips), "Edits that were set aside"
            )
            ref = await self.keep(kept, keep_as)
        await self.move_to(head)
        await self.git.run("clean", "--quiet", "--force", "--force", "-d")
        return ref

    async def keep(self, commit: str, keep_as: str) -> str:
        """Gives a new ref that holds the commit."""
        ref = f"refs/earnest/set-aside/{keep_as}/{time.time_ns()}"
        await self.git.run("update-ref", ref, commit)
        return ref

    async def move_to(self, commit: str) -> None:
        await self.git.run("checkout", "--quiet", "--force", "-B", self.branch, commit)
        await self.submodules.reset()

    async def lay_out(self, tree: str) -> None:
        """Makes the files those of `tree`, without moving the branch."""
        await self.git.run("read-tree", "--reset", "-u", tree)
        await self.submodules.reset()

    async def rebase(self, since: str, onto: str) -> bool:
        if (await self.git.attempt("rebase", "--quiet", "--no-autosquash", "--onto", onto, since)).ok:
            await self.submodules.reset()
            return True
        await self.git.attempt("rebase", "--abort")
        return False

    async def remove_stale_locks(self) -> None:
        """Removes git's lock files. Call only with the issue locked and its orphaned processes ended."""
        for lock in (*self.git_dir.glob("*.lock"), self._ref_lock):
            await remove_stale_lock(lock)

    @property
    def registry(self) -> AbstractAsyncContextManager[object]:
        """A lock on the list of worktrees: while adding one, git fails on any that is half written."""
        return locked(self.repository.state_dir / "worktrees.lock", None)

    @property
    def _ref_lock(self) -> Path:
        return self.repository.common_dir / f"refs/heads/{self.branch}.lock"

    async def _forget_operation(self) -> None:
        for folder in map(self.git_dir.joinpath, ("rebase-merge", "rebase-apply", "sequencer")):
            if folder.exists():
                await anyio.to_thread.run_sync(shutil.rmtree, folder)


async def remove_stale_lock(lock: Path) -> None:
    """Removes a git lock file after a short wait. Only for locks that a killed run of ours left."""
    if not lock.exists():
        return
    with anyio.move_on_after(_LOCK_TIMEOUT):
        while lock.exists():
            await anyio.sleep(0.05)
    lock.unlink(missing_ok=True)
