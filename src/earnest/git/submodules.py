"""Keeps a worktree's submodules at their commits. An edit inside one is set aside, and recorded."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from anyio.to_thread import run_sync

from earnest.core.record import digest
from earnest.core.submodule_edit import SubmoduleEdit
from earnest.git.cli import Git
from earnest.git.standalone import START, WHOLE_INDEX, Clone, submodules_in
from earnest.system.files import remove, write_atomically

if TYPE_CHECKING:
    from earnest.git.worktree import Worktree

# An agent can write a submodule's configuration, which must not make our git fetch anything.
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "none"}
_OWN_SCOPES = ("local\t", "worktree\t")


class _Content(NamedTuple):
    """What a submodule's folder holds."""

    head: str
    """Empty if it has files but is no checkout."""
    changes: list[str]
    """Each file that differs from `head`, with its size and time."""


def _without_filters(content: _Content) -> _Content:
    """A filter stays an edit even if setup set it, since setup runs code that an agent can change."""
    return content._replace(changes=[line for line in content.changes if not line.startswith(_OWN_SCOPES)])


@dataclass(frozen=True)
class Submodules:
    """The submodules of one worktree. They come from the user's clone, so nothing is fetched."""

    worktree: Worktree

    async def reset(self, *, is_work: bool = False) -> None:
        """Resets each submodule to its recorded commit, and sets aside any edits in it.

        Git leaves a submodule at its old commit when the branch moves, and would commit that as a change.
        With `is_work`, a move to another of its published commits stays, to be committed.
        """
        if not self._are_used():
            return
        commits, provided = await submodules_in(self.worktree.git), self._provided()
        for path in sorted({*commits, *provided}):
            content, wanted = await self._content(path), commits.get(path)
            if content is None or not (wanted or content.head):
                provided.pop(path, None)
            elif await self._is_edited(path, content, wanted):
                await self._set_aside(path, is_work)
                await self._vacated(path, wanted, provided)
            elif content.head != wanted and not (is_work and content.head != provided.get(path, [""])[0]):
                await run_sync(remove, self.worktree.path / path)
                await self._vacated(path, wanted, provided)
        await self._fill({path: commits[path] for path in commits if self._is_empty(path)}, provided)

    async def note_setup(self) -> None:
        """Records what setup built or patched in the submodules, so that it does not count as an edit."""
        if self._are_used():
            contents = {path: await self._content(path) for path in await submodules_in(self.worktree.git)}
            self._save({path: _without_filters(content) for path, content in contents.items() if content})

    async def edited(self) -> list[str]:
        commits = await submodules_in(self.worktree.git) if self._are_used() else {}
        return [
            path
            for path, commit in commits.items()
            if (content := await self._content(path)) and await self._is_edited(path, content, commit)
        ]

    def set_aside(self) -> tuple[SubmoduleEdit, ...]:
        """Every edit that was taken out of this worktree."""
        if not self._edits.exists():
            return ()
        return msgspec.json.decode(self._edits.read_bytes(), type=tuple[SubmoduleEdit, ...])

    def _are_used(self) -> bool:
        return (self.worktree.path / ".gitmodules").exists() or self._record.exists()

    def _is_empty(self, path: str) -> bool:
        folder = self.worktree.path / path
        return self._is_folder(path) and not any(folder.iterdir())

    def _is_folder(self, path: str) -> bool:
        folder = self.worktree.path.resolve() / path
        return folder.is_dir() and folder.resolve() == folder

    async def _fill(self, commits: dict[str, str], provided: dict[str, _Content]) -> None:
        if commits:
            clone = Clone(self.worktree.repository.common_dir, self.worktree.repository.root)
            missing = await clone.check_out_submodules(commits, self.worktree.path)
            for path in commits.keys() - missing:
                provided[path] = _Content(commits[path], [])
                self.worktree.prepared.unlink(missing_ok=True)
        self._save(provided)

    async def _vacated(self, path: str, wanted: str | None, provided: dict[str, _Content]) -> None:
        provided.pop(path, None)
        self.worktree.prepared.unlink(missing_ok=True)
        if wanted:
            (self.worktree.path / path).mkdir()
        elif files := (await self.worktree.git.run("ls-files", "-z", f":(literal){path}")).raw:
            # Ordinary files have taken the submodule's place.
            await self.worktree.git.run("checkout-index", "-u", "-z", "--stdin", stdin=files)

    async def _set_aside(self, path: str, is_work: bool) -> None:
        kept = await self.worktree.move_aside(self.worktree.path / path)
        names = (path, str(kept.relative_to(self.worktree.repository.common_dir)))
        path, kept_as = (name.encode(errors="backslashreplace").decode() for name in names)
        edits = (*self.set_aside(), SubmoduleEdit(path, kept_as, is_work))
        write_atomically(self._edits, msgspec.json.encode(edits))

    async def _is_edited(self, path: str, content: _Content, wanted: str | None) -> bool:
        given = self._provided().get(path, _Content("", []))
        if not {*content.changes} <= {*given.changes}:
            return True
        if not content.head:
            return False
        # The submodule's original refs are packed, so a loose one is a branch or stash that was made here.
        git_dir = self.worktree.path / path / ".git"
        loose = filter(Path.is_file, (git_dir / "refs/stash", *git_dir.glob("refs/heads/**/*")))
        tips = [
            str(ref.relative_to(git_dir)) for ref in loose if ref.read_bytes().strip() != given.head.encode()
        ]
        tips += [] if content.head in (wanted, given.head) else ["HEAD"]
        if not tips:
            return False
        published = ("--remotes", "--tags", f"--glob={START}*")
        own = await self._in(path).attempt("rev-list", "-1", *tips, "--not", *published, env=_OFFLINE)
        return bool(own.text) or not own.ok

    async def _content(self, path: str) -> _Content | None:
        """What the submodule's folder holds. None if it is empty or missing."""
        if not self._is_folder(path) or self._is_empty(path):
            return None
        folder = self.worktree.path / path
        own = {"GIT_DIR": str(folder / ".git"), **_OFFLINE}
        found = await self._in(path).attempt("rev-parse", "--absolute-git-dir", "HEAD", env=own)
        if not found.ok:
            files = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
            return _Content("", [*map(self._stamp, files)])
        git_dir, head = found.text.rsplit("\n", 1)
        # With the user's configuration and an index of our own, since an agent can write the submodule's.
        index = self.worktree.git_dir / f"earnest-index-{digest(ascii(path), head)}"
        place = {
            "GIT_DIR": str(self.worktree.repository.common_dir),
            "GIT_OBJECT_DIRECTORY": f"{git_dir}/objects",
            "GIT_WORK_TREE": str(folder),
            "GIT_INDEX_FILE": str(index),
            **_OFFLINE,
        }
        git = self._in(path)
        if not index.exists():
            await git.run(*WHOLE_INDEX, "read-tree", head, env=place)
            await git.attempt(*WHOLE_INDEX, "update-index", "-q", "--refresh", env=place)
        differing = await git.run(*WHOLE_INDEX, "ls-files", "-moz", "--exclude-standard", env=place)
        changes = [self._stamp(folder / name) for name in differing.paths]
        # `git add` looks into a submodule, and would run a filter of the agent's outside the sandbox.
        filters = await git.attempt("config", "--show-scope", "--get-regexp", r"^filter\.", env=own)
        changes += [line for line in filters.text.split("\n") if line.startswith(_OWN_SCOPES)]
        for inner in await submodules_in(git, place) if (folder / ".gitmodules").exists() else ():
            changes += nested.changes if (nested := await self._content(f"{path}/{inner}")) else ()
        return _Content(head, changes)

    def _stamp(self, file: Path) -> str:
        name = file.relative_to(self.worktree.path)
        if not os.path.lexists(file):
            return f"{name} deleted"
        return f"{name} {file.lstat().st_size} {file.lstat().st_mtime_ns}"

    def _in(self, path: str) -> Git:
        return Git(self.worktree.path / path, self.worktree.git.settings)

    def _provided(self) -> dict[str, _Content]:
        """Each submodule as Earnest or setup left it."""
        stored = json.loads(self._record.read_text()) if self._record.exists() else {}
        return {path: _Content(*content) for path, content in stored.items()}

    def _save(self, provided: dict[str, _Content]) -> None:
        write_atomically(self._record, json.dumps(provided), durable=False)

    @property
    def _record(self) -> Path:
        return self.worktree.git_dir / "earnest-submodules"

    @property
    def _edits(self) -> Path:
        return self.worktree.git_dir / "earnest-submodule-edits"
