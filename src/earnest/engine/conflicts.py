"""Gives an agent a merge conflict as plain files, so that it needs no git and leaves no half-done merge."""

from earnest.core.job import Conflict
from earnest.git.diff import binary_paths, changed_paths
from earnest.git.merge import merge_trees, messages_of
from earnest.git.worktree import Worktree


async def lay_out_conflict(worktree: Worktree, head: str, conflict: Conflict) -> str:
    """Writes the merge into the worktree, conflict markers included, and returns that tree."""
    merged = await merge_trees(worktree.git, head, conflict.commit, conflict.since)
    await worktree.lay_out(merged.tree)
    return merged.tree


async def commit_resolution(
    worktree: Worktree, head: str, conflict: Conflict, shown: str, message: str
) -> str | None:
    """Commits the resolved merge. None if nothing was edited, markers remain or a binary conflict is left."""
    tree = await worktree.snapshot(shown)
    # Ask git again, since the journal cannot store file names that are not valid UTF-8.
    merged = await merge_trees(worktree.git, head, conflict.commit, conflict.since)
    files = [f":(literal){path}" for path in merged.conflicts]
    markers = await worktree.git.attempt("grep", "-qE", "^(<{7}|>{7}) [0-9a-f]{40}", tree, "--", *files)
    if tree == shown or markers.ok:
        return None
    # A conflicted binary file shows only our side, so leaving it untouched would silently drop theirs.
    untouched = {*merged.conflicts} - {*await changed_paths(worktree.git, shown, tree)}
    if untouched & {*await binary_paths(worktree.git, head, conflict.commit)}:
        return None
    if conflict.replaces_history:
        old, new = (head, conflict.commit) if conflict.with_base else (conflict.commit, head)
        message = await messages_of(worktree.git, conflict.since, old, new)
        return await worktree.commit_tree(tree, message.strip(), new)
    return await worktree.commit_tree(tree, message, head, conflict.commit)
