"""Ignored files that appeared in a worktree after its setup. No commit holds them, so none is delivered."""

import filecmp
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from earnest.git.excludes import TOOL_CACHES
from earnest.git.merge import commit_tree
from earnest.git.worktree import FEW_FILES, STATUS_FLAGS, Worktree

LARGEST_KEPT = 50_000_000


@dataclass(frozen=True)
class IgnoredFiles:
    """The ignored files of one worktree. A path that ends in `/` is an empty folder, or a large build."""

    worktree: Worktree

    async def added(self) -> list[str]:
        """The ignored files, except tool caches and what setup and `copy` provided."""
        if self.worktree.prepared.exists() and not self._from_setup.exists():
            self._record(await self._all())  # Set up by a version that kept no record.
        provided = self._recorded()

        def is_new(path: str) -> bool:
            return provided.isdisjoint((path, *_folders(path)))

        uncommitted = await self._uncommitted()
        if not any(map(is_new, self._without_caches(uncommitted))):
            return []  # The usual case, and known without `git status`, which looks at every tracked file.
        provided_in = {folder for path in provided for folder in _folders(path)}
        return [p for p in await self._ignored(uncommitted) if is_new(p) and p not in provided_in]

    async def note_setup(self, but: Sequence[str]) -> None:
        """Records all current ignored files, except those in `but`, as made by setup."""
        self._record(sorted({*await self._all()} - {*but}))

    def hide(self, paths: Sequence[str]) -> None:
        """Moves these files out of the worktree until `restore`. Build folders stay, for reuse."""
        for path in paths:
            # A tool's own .gitignore is what keeps the rest of its folder out of commits.
            if not path.endswith(("/", ".gitignore")) or _is_empty(self.worktree.path / path):
                (self._hidden / path).parent.mkdir(parents=True, exist_ok=True)
                (self.worktree.path / path).rename(self._hidden / path)

    async def restore(self) -> None:
        """Moves hidden files back, also after a kill. Anything that has taken a file's place is set aside."""
        if not (self._hidden.exists() and self.worktree.exists):
            return
        for file in list(_files_in(self._hidden)):
            target = self.worktree.path / file.relative_to(self._hidden)
            in_the_way = [p for p in target.parents if os.path.lexists(p) and not p.is_dir()]
            if in_the_way or os.path.lexists(target):
                await self.worktree.move_aside([*in_the_way, target][0])
            target.parent.mkdir(parents=True, exist_ok=True)
            file.rename(target)
        for folder, _, _ in os.walk(self._hidden):
            if not os.path.lexists(target := self.worktree.path / Path(folder).relative_to(self._hidden)):
                target.mkdir()
        shutil.rmtree(self._hidden)

    async def remove_worktree(
        self, keep_as: str, notify: Callable[[str], None], dry_run: bool = False
    ) -> str | None:
        """Removes the worktree, after saving under a ref the ignored files that exist nowhere else.

        If one is too large to save, returns its path and removes nothing.
        """
        if not dry_run:
            await self.restore()
        here, checkout = self.worktree.path, self.worktree.repository.root
        # Not just `added`: a person may have written a file while setup ran.
        files = [p for p in await self._all() if not (p.endswith("/") or _is_copy(here / p, checkout / p))]
        too_large = next((path for path in files if (here / path).lstat().st_size > LARGEST_KEPT), None)
        if not (too_large or dry_run):
            if files:
                notify(f"The ignored files of #{keep_as} are kept as {await self._keep(files, keep_as)}.")
            await self.worktree.remove()
        return too_large

    async def _keep(self, paths: Sequence[str], keep_as: str) -> str:
        """Commits the files beside the branch, and gives the ref."""
        git, listing = self.worktree.git, os.fsencode("\0".join(paths))
        head = await git.text("rev-parse", "HEAD")
        with tempfile.TemporaryDirectory(prefix="earnest-") as folder:
            index = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
            await git.run("read-tree", head, env=index)
            await git.run("update-index", "--add", "-z", "--stdin", stdin=listing, env=index)
            tree = await git.text("write-tree", env=index)
        kept = await commit_tree(git, tree, [head], "Ignored files that were not delivered")
        return await self.worktree.keep(kept, keep_as)

    async def _all(self) -> list[str]:
        return await self._ignored(await self._uncommitted())

    async def _uncommitted(self) -> list[str]:
        """What git does not track, ignored or not. A folder with no tracked file is one entry."""
        return (await self.worktree.git.run("ls-files", "--others", "--directory", "-z")).paths

    async def _ignored(self, uncommitted: Sequence[str]) -> list[str]:
        listing = await self.worktree.git.run(
            "status", "--porcelain", "--no-renames", "--ignored=matching", *STATUS_FLAGS
        )
        empty = [path for path in uncommitted if _is_empty(self.worktree.path / path)]
        ignored = (entry[3:] for entry in listing.paths if entry.startswith("!! "))
        return self._without_caches([*dict.fromkeys([*empty, *ignored])])

    def _without_caches(self, entries: Sequence[str]) -> list[str]:
        """The entries' files, except tool caches."""
        if not entries:
            return []
        from pathspec import GitIgnoreSpec  # Deferred: the planner starts without it.

        is_cache = GitIgnoreSpec.from_lines(TOOL_CACHES).match_file
        paths = (path for entry in entries if not is_cache(entry) for path in self._expanded(entry))
        return [path for path in paths if not is_cache(path)]

    def _expanded(self, entry: str) -> list[str]:
        if not entry.endswith("/"):
            return [entry]
        files = list(islice(_files_in(self.worktree.path / entry), FEW_FILES + 1))
        if not 0 < len(files) <= FEW_FILES or (self.worktree.path / entry / "pyvenv.cfg").exists():
            return [entry]
        return sorted(str(file.relative_to(self.worktree.path)) for file in files)

    @property
    def _hidden(self) -> Path:
        return self.worktree.path.with_name(f"{self.worktree.path.name}.hidden")

    @property
    def _from_setup(self) -> Path:
        return self.worktree.git_dir / "earnest-ignored-after-setup"

    def _record(self, paths: Sequence[str]) -> None:
        self._from_setup.write_bytes(os.fsencode("\0".join(paths)))

    def _recorded(self) -> set[str]:
        return (
            {*os.fsdecode(self._from_setup.read_bytes()).split("\0")} if self._from_setup.exists() else set()
        )


def _files_in(folder: Path) -> Iterator[Path]:
    """The regular files and links below the folder, except in `.git`."""
    for path in folder.iterdir():
        if path.name == ".git":
            continue
        if path.is_symlink() or path.is_file():
            yield path
        elif path.is_dir():
            yield from _files_in(path)


def _is_empty(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink() and all(map(_is_empty, path.iterdir()))


def _folders(path: str) -> list[str]:
    return [f"{folder}/" for folder in Path(path).parents]


def _is_copy(file: Path, original: Path) -> bool:
    return file.is_file() and original.is_file() and filecmp.cmp(file, original, shallow=False)
