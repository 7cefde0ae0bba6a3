"""Fills a folder with one tree's files, and makes it a git checkout that shares no state with the user's."""

import os
import shutil
import stat
from dataclasses import dataclass
from pathlib import Path

from earnest.errors import EarnestError
from earnest.git.cli import Git

# The user's own settings must not thin out a check tree, or put a shared index into their repository.
WHOLE_INDEX = ("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false")
_SUBMODULE_MODE = "160000"
_SHA1_LENGTH = 40


@dataclass(frozen=True)
class Snapshot:
    """A git tree, and the commit that stands for it in a checkout."""

    tree: str
    commit: str
    """What HEAD is there. For a mixed tree, the commit that gave the source."""


async def check_out(git_dir: Path, checkout: Path, snapshot: Snapshot, folder: Path) -> list[str]:
    """Writes every file afresh, so that no cache that goes by modification times is fooled.

    Gives the submodules that had to stay empty, because the user's `checkout` lacks their commits.
    """
    own = folder / ".git"
    (own / "objects/info").mkdir(parents=True)
    # Through the user's repository, whose filters (LFS, git-crypt) and partial clone then work as usual.
    place = _place(git_dir, folder) | {"GIT_INDEX_FILE": str(own / "index")}
    done = await Git(folder).attempt(*WHOLE_INDEX, "read-tree", "--reset", "-u", snapshot.tree, env=place)
    if not done.ok:
        raise EarnestError(
            f"git could not check out {snapshot.commit[:12]} in {folder}: {done.error}", kind="git"
        )
    await _borrow_history(git_dir, own, snapshot.commit)
    if not (folder / ".gitmodules").is_file():
        return []
    return await _check_out_submodules(git_dir, checkout, snapshot, folder)


def remove(path: Path) -> None:
    """Removes whatever is there, read-only folders included, and follows no link."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(stat.S_IRWXU)
        for child in path.iterdir():
            remove(child)
        path.rmdir()


async def _borrow_history(git_dir: Path, own: Path, commit: str) -> None:
    """Gives the checkout the history and tags that version tools ask for, and a configuration of its own."""
    (own / "objects/info/alternates").write_bytes(os.fsencode(git_dir / "objects") + b"\n")
    (own / "HEAD").write_text(f"{commit}\n")
    (own / "config").write_text(
        "[core]\n\trepositoryformatversion = 0\n"
        if len(commit) == _SHA1_LENGTH
        else "[core]\n\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = sha256\n"
    )
    (own / "refs/tags").mkdir(parents=True)
    if (git_dir / "shallow").is_file():
        shutil.copyfile(git_dir / "shallow", own / "shallow")
    if _may_have_tags(git_dir):
        listing = ("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
        (own / "packed-refs").write_bytes((await Git(own).run(*listing, env=_place(git_dir, own.parent))).raw)


def _may_have_tags(git_dir: Path) -> bool:
    packed = git_dir / "packed-refs"
    is_packed = packed.exists() and b" refs/tags/" in packed.read_bytes()
    return is_packed or any((git_dir / "refs/tags").glob("*")) or (git_dir / "reftable").exists()


async def _check_out_submodules(git_dir: Path, checkout: Path, snapshot: Snapshot, folder: Path) -> list[str]:
    git, place = Git(folder), _place(git_dir, folder)
    declared = await git.attempt("config", "-z", "-f", ".gitmodules", "--get-regexp", r"\.path$", env=place)
    names = {}
    for setting in declared.paths:
        key, _, path = setting.partition("\n")
        names[path] = key.removeprefix("submodule.").removesuffix(".path")
    missing = []
    for entry in (await git.run("ls-tree", "-r", "-z", snapshot.tree, env=place)).paths:
        facts, _, path = entry.partition("\t")
        mode, _, commit = facts.split()
        if mode != _SUBMODULE_MODE:
            continue
        modules = (git_dir / "modules").resolve()
        module = (modules / names.get(path, path)).resolve()
        held = module.is_relative_to(modules) and await _holds(module, commit, folder)
        if not held and (pointer := checkout / path / ".git").exists():
            # A linked worktree has modules of its own, and a clone that was added in place keeps its .git.
            found = await git.attempt("rev-parse", "--resolve-git-dir", str(pointer))
            held = found.ok and await _holds(module := Path(found.text), commit, folder)
        if held:
            nested = await check_out(module, checkout / path, Snapshot(commit, commit), folder / path)
            missing += [f"{path}/{inner}" for inner in nested]
        else:
            missing.append(path)
    return missing


async def _holds(git_dir: Path, commit: str, folder: Path) -> bool:
    place = _place(git_dir, folder)
    return (await Git(folder).attempt("cat-file", "-e", f"{commit}^{{commit}}", env=place)).ok


def _place(git_dir: Path, folder: Path) -> dict[str, str]:
    return {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(folder)}
