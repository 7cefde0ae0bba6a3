"""Fills a folder with one tree's files, and makes it a git checkout that shares no state with the user's."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from earnest.errors import EarnestError
from earnest.git.cli import Git
from earnest.git.filters import git_dir_with_keys, settle_index
from earnest.git.private_files import without_credentials
from earnest.git.refs import BaseBranch, configuration_of, remotes_in, shared_refs, write_refs

# The user's own settings must not make a check tree sparse, or put a shared index into their repository.
WHOLE_INDEX = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false")
SUBMODULE_MODE = "160000"
START = "refs/earnest/start"
"""Names the commit that was checked out."""
CHECKED_OUT = ".git/earnest-checked-out"
"""An empty file that is written after the tree's own, so a file that is newer was built."""
_SHA1_LENGTH = 40


@dataclass(frozen=True)
class Snapshot:
    """A git tree, and the commit that HEAD points to when it is checked out."""

    tree: str
    commit: str
    """The commit of HEAD in the checkout. For a mixed tree, the commit that gave the source."""
    base: str = ""
    """The commit of the base branch in the checkout, if that is not `commit`."""


@dataclass(frozen=True)
class Clone:
    """The user's repository or one of its submodules, from which checkouts are made."""

    git_dir: Path
    checkout: Path

    async def check_out(self, snapshot: Snapshot, folder: Path, base: BaseBranch | None = None) -> list[str]:
        """Checks out the snapshot, writing every file anew so that no mtime-based cache is fooled.

        Returns the submodules that had to stay empty, because the user's clone lacks their commits.
        """
        await self.create_git_folder(snapshot, folder, base)
        index = folder / ".git/index"
        # Through the user's repository, whose filters (LFS, git-crypt) and partial clone then work as usual.
        place = _place(git_dir_with_keys(self.git_dir), folder) | {"GIT_INDEX_FILE": str(index)}
        done = await Git(folder).attempt(*WHOLE_INDEX, "read-tree", "--reset", "-u", snapshot.tree, env=place)
        if not done.ok:
            raise EarnestError(
                f"git could not check out {snapshot.commit[:12]} in {folder}: {done.error}", kind="git"
            )
        await settle_index(self.git_dir, index)
        missing = []
        if (folder / ".gitmodules").is_file():
            missing = await self.check_out_submodules(await submodules_in(Git(folder)), folder)
        (folder / CHECKED_OUT).touch()
        return missing

    async def create_git_folder(
        self, snapshot: Snapshot, folder: Path, base: BaseBranch | None = None
    ) -> None:
        """Gives the folder the history, tags and remotes that tools ask for, in a git folder of its own."""
        own = folder / ".git"
        (own / "objects/info").mkdir(parents=True)
        (own / "objects/info/alternates").write_bytes(os.fsencode(self.git_dir / "objects") + b"\n")
        (own / "HEAD").write_text(f"{snapshot.commit}\n")
        remotes = remotes_in(without_credentials(configuration_of(self.git_dir)))
        core = (
            "[core]\n\trepositoryformatversion = 0\n"
            if len(snapshot.commit) == _SHA1_LENGTH
            else "[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
        )
        (own / "config").write_bytes(os.fsencode(core + "".join(remotes.values())))
        refs = await shared_refs(self.git_dir)
        # Point the base's refs at the base commit: Earnest's fetches do not update the user's refs.
        at_base = dict.fromkeys(base.refs(refs, remotes) if base else (), snapshot.base or snapshot.commit)
        write_refs(own, refs | at_base | {START: snapshot.commit})
        if (self.git_dir / "shallow").is_file():
            shutil.copyfile(self.git_dir / "shallow", own / "shallow")

    async def check_out_submodules(self, commits: dict[str, str], folder: Path) -> list[str]:
        """Fills these submodules of `folder`, by path, and gives those that had to stay empty."""
        listing = ("config", "-z", "-f", ".gitmodules", "--get-regexp", r"\.path$")
        names = {}
        for setting in (await Git(folder).attempt(*listing)).paths:
            key, _, path = setting.partition("\n")
            names[path] = key.removeprefix("submodule.").removesuffix(".path")
        missing = []
        for path, commit in commits.items():
            if module := await self._submodule(path, names.get(path, path), commit, folder):
                nested = await module.check_out(Snapshot(commit, commit), folder / path)
                missing += [f"{path}/{inner}" for inner in nested]
            else:
                missing.append(path)
        return missing

    async def _submodule(self, path: str, name: str, commit: str, folder: Path) -> "Clone | None":
        modules = (self.git_dir / "modules").resolve()
        module = (modules / name).resolve()
        held = module.is_relative_to(modules) and await _holds(module, commit, folder)
        if not held and (pointer := self.checkout / path / ".git").exists():
            # A linked worktree has modules of its own, and a clone that was added in place keeps its .git.
            found = await Git(folder).attempt("rev-parse", "--resolve-git-dir", str(pointer))
            held = found.ok and await _holds(module := Path(found.text), commit, folder)
        return Clone(module, self.checkout / path) if held else None


async def submodules_in(git: Git, env: dict[str, str] | None = None) -> dict[str, str]:
    """The commit of each submodule in the index, by its path."""
    entries = (entry.partition("\t") for entry in (await git.run("ls-files", "-sz", env=env)).paths)
    return {path: facts.split()[1] for facts, _, path in entries if facts.startswith(SUBMODULE_MODE)}


async def _holds(git_dir: Path, commit: str, folder: Path) -> bool:
    place = _place(git_dir, folder)
    return (await Git(folder).attempt("cat-file", "-e", f"{commit}^{{commit}}", env=place)).ok


def _place(git_dir: Path, folder: Path) -> dict[str, str]:
    return {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(folder)}
