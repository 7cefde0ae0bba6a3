"""Handles what a person may have done to a worktree or its branch between runs, or refuses to go on."""

import shutil
from dataclasses import replace
from pathlib import Path

import anyio

from earnest.errors import EarnestError
from earnest.git.repository import MARK
from earnest.git.worktree import Worktree


async def follow_move(worktree: Worktree) -> None:
    """Moves the worktree to its new path, if the repository or the data folder has moved."""
    own = worktree.repository.common_dir / "worktrees" / worktree.path.name
    if worktree.path.exists() or not (own / MARK).exists():
        return
    former = replace(worktree, path=(own / (own / "gitdir").read_text().strip()).parent)
    if not (former.path / ".git").is_file() or (former.exists and not former.git_dir.samefile(own)):
        # It is gone, or belongs to the repository of which this one is a copy.
        async with worktree.registry:
            shutil.rmtree(own)
        return
    worktree.path.parent.mkdir(parents=True, exist_ok=True)
    await anyio.to_thread.run_sync(shutil.move, former.path, worktree.path)
    (worktree.path / ".git").write_text(f"gitdir: {own}\n")
    (own / "gitdir").write_text(f"{worktree.path / '.git'}\n")
    worktree.prepared.unlink(missing_ok=True)


async def refuse_if_checked_out_elsewhere(worktree: Worktree) -> None:
    """Refuses a branch that is checked out elsewhere, where a commit here would leave stale files."""
    async with worktree.registry:
        listing = await worktree.repository.git.run("worktree", "list", "--porcelain", "-z")
    folder = worktree.path
    for line in listing.paths:
        if line.startswith("worktree "):
            folder = Path(line.removeprefix("worktree "))
        elif line == f"branch refs/heads/{worktree.branch}" and folder.resolve() != worktree.path.resolve():
            raise EarnestError(
                f"{worktree.branch} is checked out in {folder}.",
                "Switch to another branch there, and run the same command again.",
                kind="setup",
            )


async def refuse_unless_on_branch(worktree: Worktree) -> None:
    """Refuses a worktree in mid-rebase or on another commit, since that is not work to be committed."""
    if any((worktree.git_dir / name).exists() for name in ("rebase-merge", "rebase-apply", "MERGE_HEAD")):
        raise EarnestError(
            f"A rebase or merge is half done in {worktree.path}.",
            "Finish or abort it there, and run the same command again.",
            kind="setup",
        )
    if (await worktree.git.attempt("symbolic-ref", "-q", "HEAD")).text != f"refs/heads/{worktree.branch}":
        raise EarnestError(
            f"{worktree.path} is no longer on {worktree.branch}.",
            f"Run `git switch {worktree.branch}` there, and the same command again.",
            kind="setup",
        )


async def catch_up(worktree: Worktree) -> None:
    """Updates the files if another checkout moved the branch.

    Otherwise they would be committed as a revert.
    """
    last_here = await worktree.git.text("rev-list", "--walk-reflogs", "-1", "HEAD")
    if last_here and last_here != await worktree.git.text("rev-parse", "HEAD"):
        await worktree.git.run("update-ref", "--no-deref", "HEAD", last_here)
        await worktree.git.run("switch", "--quiet", worktree.branch)
