"""Merges made in git's object store, so that no worktree is ever left with a half-done merge."""

from collections.abc import Sequence

from earnest.core.job import Revision
from earnest.core.record import Record, digest
from earnest.errors import EarnestError
from earnest.git.cli import Git
from earnest.git.diff import changed_paths
from earnest.git.sign_off import sign_off_line, signed_off

# With a fixed author and date, merging the same commits again gives the same commit.
_REPRODUCIBLE = {
    f"GIT_{who}_{field}": value
    for who in ("AUTHOR", "COMMITTER")
    for field, value in {"NAME": "Earnest", "EMAIL": "earnest@localhost", "DATE": "946684800 +0000"}.items()
}

SIGN = "commit.gpgSign=true"
"""The `Git.settings` entry that signs commits. commit-tree ignores the user's own setting."""
_MOST_CANDIDATES = 20
_MOST_REMEMBERED = 4096
_trees: dict[str, str] = {}


class Merge(Record, frozen=True):
    """A merged tree, and the files that conflict in it."""

    tree: str
    """With conflict markers in it, where there are conflicts."""
    conflicts: tuple[str, ...]


async def merge_trees(git: Git, ours: str, theirs: str, since: str | None = None) -> Merge:
    """Merges two commits. `since` overrides the merge base, as is needed after a squashed merge."""
    if since:
        ours, theirs = [await _on_top_of(git, since, commit) for commit in (ours, theirs)]
    merged = await git.attempt(
        "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", ours, theirs
    )
    if merged.code not in (0, 1) or not merged.raw:
        await merge_base(git, ours, theirs)  # Raises a clearer error if they share no history.
        raise EarnestError(
            f"git merge-tree failed: {merged.error}", "It needs git 2.38 or later.", kind="git"
        )
    tree, *conflicts = merged.paths
    return Merge(tree, tuple(conflicts))


async def has_taken_in(git: Git, tip: str, head: str, since: str | None = None) -> bool:
    """Whether `tip` has the changes of `head`, also by a squash or a rebase: a merge would add nothing."""
    fork = since or await merge_base(git, tip, head)
    if not (changed := await changed_paths(git, fork, head)):
        return True
    # Later commits may have changed the same lines again, so try the earlier commits too.
    touching = await git.text(
        "rev-list", "--first-parent", "--reverse", f"{fork}..{tip}", "--", f":(literal){changed[0]}"
    )
    for commit in [tip, *touching.split()[:_MOST_CANDIDATES]] if touching else ():
        merged = await merge_trees(git, commit, head, since)
        if not merged.conflicts and merged.tree == await tree_of(git, commit):
            return True
    return False


async def _on_top_of(git: Git, parent: str, commit: str) -> str:
    return await git.text("commit-tree", f"{commit}^{{tree}}", "-p", parent, "-m", commit, env=_REPRODUCIBLE)


async def commit_tree(git: Git, tree: str, parents: Sequence[str], message: str) -> str:
    links = [word for parent in parents for word in ("-p", parent)]
    signed = ["--gpg-sign"] if SIGN in git.settings else []
    commit = await git.text("commit-tree", tree, *links, *signed, stdin=signed_off(git, message).encode())
    _remembered(commit, tree)
    return commit


async def combine(git: Git, commits: Sequence[str]) -> str:
    """One commit that contains all of these. A conflict is an error of kind `conflict`."""
    combined, *others = await independent(git, commits)
    for other in others:
        merged = await merge_trees(git, combined, other)
        if merged.conflicts:
            raise EarnestError(
                f"The work that it builds on conflicts in {', '.join(merged.conflicts)}.",
                "Merge those branches first, or make one depend on the other.",
                kind="conflict",
            )
        combined = await _same_merge_each_time(git, merged.tree, combined, other)
    return combined


async def _same_merge_each_time(git: Git, tree: str, ours: str, theirs: str) -> str:
    """A merge commit that is the same at each call, since a new one would look as if the base had moved."""
    message = "Merge dependencies"
    plain = await git.text("commit-tree", tree, "-p", ours, "-p", theirs, "-m", message, env=_REPRODUCIBLE)
    if SIGN not in git.settings and not sign_off_line(git):
        return plain
    # A signed commit has the user's name and the present time, so the first one made is kept under a ref.
    ref = f"refs/earnest/merges/{plain}-{digest(git.settings)}"
    if (known := await git.attempt("rev-parse", "-q", "--verify", ref)).ok:
        return known.text
    await git.attempt("update-ref", ref, await commit_tree(git, tree, [ours, theirs], f"{message}\n"), "")
    return await git.text("rev-parse", "--verify", ref)  # Another process may have been first.


async def independent(git: Git, commits: Sequence[str]) -> list[str]:
    """The commits that are not ancestors of any of the others, in the order given."""
    needed = (
        (await git.text("merge-base", "--independent", *commits)).split() if len(commits) > 1 else commits
    )
    return [commit for commit in dict.fromkeys(commits) if commit in needed]


async def merge_base(git: Git, one: str, other: str) -> str:
    found = await git.attempt("merge-base", one, other)
    if not found.ok:
        raise EarnestError(
            f"The commits {one[:10]} and {other[:10]} have no history in common.",
            "If this is a shallow clone, run `git fetch --unshallow`.",
            kind="git",
        )
    return found.text


async def revision(git: Git, head: str, base: str) -> Revision:
    return Revision(head, await tree_of(git, head), base, await tree_of(git, base))


async def tree_of(git: Git, commit: str) -> str:
    """The tree of a commit, given by its full id. Cached, since it never changes."""
    return _trees.get(commit) or _remembered(commit, await git.text("rev-parse", f"{commit}^{{tree}}"))


def _remembered(commit: str, tree: str) -> str:
    if len(_trees) >= _MOST_REMEMBERED:
        _trees.clear()
    if len(commit) == len(tree):
        _trees[commit] = tree
    return tree


async def messages_of(git: Git, since: str, head: str, upstream: str) -> str:
    """The messages of a change's own commits, oldest first, for the commit that squashes them."""
    said = await git.text("log", "--reverse", "--no-merges", "--format=%B", head, f"^{since}", f"^{upstream}")
    return f"{said or 'Move the change to the new base'}\n"
