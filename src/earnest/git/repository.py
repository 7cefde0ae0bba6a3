"""The user's repository, and where Earnest keeps what belongs to it."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from earnest.errors import EarnestError
from earnest.git.cli import Git

MARK = "earnest-excludes"
"""A file in the git folder of each worktree that Earnest made."""


@dataclass(frozen=True)
class Repository:
    """The user's git repository."""

    root: Path
    """The user's checkout, which is read and never written."""
    common_dir: Path
    git_settings: tuple[str, ...] = ()
    data_home: Path | None = None
    """In place of the user's data folder."""
    subfolder: str = field(default="", compare=False)
    """Where in the checkout the command was started."""

    @staticmethod
    def containing(folder: Path, *, in_place: bool = False) -> Repository:
        """The repository of a folder. An agent's worktree gives the main checkout, unless `in_place`."""
        found = Git(folder).attempt_now(
            "rev-parse", "--path-format=absolute", "--show-toplevel", "--git-common-dir", "--git-dir"
        )
        if not found.ok:
            if checkout := _checkout_of_bare_clone(folder):
                return Repository.containing(checkout, in_place=True)
            raise EarnestError(
                f"{folder} is not in a git repository that can be used ({found.error}).",
                "Run this in your project's checkout, or try `earnest demo`.",
            )
        root, common_dir, own = map(Path, found.text.split("\n"))
        if in_place or not (own / MARK).exists():
            return Repository(root, common_dir, subfolder=os.path.relpath(folder.resolve(), root))
        if common_dir.name == ".git" and (common_dir / "index").exists():
            return Repository(common_dir.parent, common_dir)
        if checkout := _checkout_of_bare_clone(root):
            return Repository(checkout, common_dir)
        raise EarnestError(f"{root} is an agent's worktree.", "Run this in a checkout of your own.")

    @property
    def started_in(self) -> Path:
        return self.root / self.subfolder

    @property
    def git(self) -> Git:
        return Git(self.root, self.git_settings)

    @property
    def state_dir(self) -> Path:
        """The folder for the journal, locks, logs and reports."""
        return self.common_dir / "earnest"

    @cached_property
    def data_dir(self) -> Path:
        """The folder for worktrees and check trees: outside the checkout, and unique to this repository."""
        from platformdirs.unix import Unix

        # Use the Unix path on macOS too: its own has a space, which breaks node-gyp and other tools.
        return (self.data_home or Unix("earnest").user_data_path) / self._unique_name

    @cached_property
    def former_data_dir(self) -> Path:
        """Where version 0.1 made worktrees. It differs from `data_dir` only on macOS."""
        import platformdirs

        return (self.data_home or platformdirs.user_data_path("earnest")) / self._unique_name

    @property
    def _unique_name(self) -> str:
        import hashlib

        return f"{self.common_dir.parent.name}-{hashlib.sha256(bytes(self.common_dir)).hexdigest()[:10]}"

    async def commit_of(self, ref: str) -> str | None:
        found = await self.git.attempt("rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        return found.text if found.ok else None

    async def is_ancestor(self, ancestor: str, descendant: str) -> bool:
        if ancestor == descendant:
            return True
        return (await self.git.attempt("merge-base", "--is-ancestor", ancestor, descendant)).ok

    async def newest(self, branch: str, remote: str, flag: str = "--base") -> str:
        """The local branch's commit, or the remote-tracking branch's if the local one is only behind it."""
        local, fetched = f"refs/heads/{branch}", f"refs/remotes/{remote}/{branch}"
        commits = await self._refs(local, fetched)
        ours, theirs = commits.get(local), commits.get(fetched)
        if ours and theirs:
            return theirs if await self.is_ancestor(ours, theirs) else ours
        if commit := ours or theirs or await self.commit_of(branch):
            return commit
        if not await self.commit_of("HEAD"):
            raise EarnestError(
                "This repository has no commits yet.", "Make a first commit, then run this again."
            )
        raise EarnestError(f"There is no branch {branch}.", f"Name one that exists with {flag}.")

    async def _refs(self, *names: str) -> dict[str, str]:
        """The commits of these refs. Cached until their files change, since each issue asks several times."""
        stamp = [_stamp(self.common_dir / file) for file in (*names, "packed-refs", "reftable/tables.list")]
        known_at, commits = self._known_refs.get(names, (None, {}))
        if known_at != stamp or any(content.startswith(b"ref:") for _, content in stamp):
            listed = await self.git.text("for-each-ref", "--format=%(refname) %(objectname)", *names)
            commits = dict(line.split() for line in listed.splitlines())
            self._known_refs[names] = stamp, commits
        return commits

    @cached_property
    def _known_refs(self) -> dict[tuple[str, ...], tuple[object, dict[str, str]]]:
        return {}

    async def file_at(self, commit: str, path: str) -> str:
        """A file's text at a commit, or "" if it is missing. Links within the tree are followed."""
        found = await self.git.run(
            "cat-file", "--batch", "--follow-symlinks", stdin=f"{commit}:{path}\n".encode()
        )
        header, _, content = found.text.partition("\n")
        return content if " blob " in header else ""

    async def checkout_of(self, branch: str) -> Path | None:
        """Where the branch is checked out, if anywhere."""
        folder = await self.git.text("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")
        return Path(folder) if folder else None


def _checkout_of_bare_clone(folder: Path) -> Path | None:
    """The user's worktree that has the default branch, or their only one. None if the clone is not bare."""
    listing = Git(folder).attempt_now("worktree", "list", "--porcelain", "-z")
    entries = [os.fsdecode(entry).split("\0") for entry in listing.raw.split(b"\0\0") if entry]
    if not entries or "bare" not in entries[0]:
        return None
    bare, *paths = (Path(entry[0].removeprefix("worktree ")) for entry in entries)
    default = Git(bare).attempt_now("--git-dir=.", "symbolic-ref", "HEAD").text
    marks = bare.glob(f"worktrees/*/{MARK}")
    ours = {(mark.parent / mark.with_name("gitdir").read_text().strip()).resolve().parent for mark in marks}
    theirs = {
        path: entry
        for path, entry in zip(paths, entries[1:], strict=True)
        if path.is_dir() and path.resolve() not in ours
    }
    for path, entry in theirs.items():
        if f"branch {default}" in entry or len(theirs) == 1:
            return path
    branch = default.removeprefix("refs/heads/")
    raise EarnestError(
        f"{bare} is a bare clone, and no worktree has its branch {branch}.",
        f"Run this in a worktree, or make one with `git worktree add {branch}`.",
    )


def _stamp(path: Path) -> tuple[object, bytes]:
    """Identifies a version of a ref file. Its content is included, since two writes may share an mtime."""
    try:
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            return (status.st_ino, status.st_mtime_ns, status.st_size), file.read(4096)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError):  # `git gc` may pack it at any moment.
        return None, b""
