"""Brings a branch up to date: first with what people pushed to it, then with what it is meant for."""

from earnest.core.events import Synced
from earnest.core.job import Conflict
from earnest.core.steps import Sync
from earnest.engine.steps.turn import Turn
from earnest.git.merging import commit_tree, merge_base, merge_trees


async def sync(turn: Turn, step: Sync) -> Synced:
    state, worktree, repository = turn.state, turn.worktree, turn.engine.repository
    at, seen = state.at, state.remote_head
    head, shared = at.head, False

    theirs = (
        (await turn.engine.remote.fetch(worktree.branch)).get(worktree.branch) if state.published else None
    )
    if theirs and theirs != seen and not await repository.is_ancestor(theirs, head):
        taken = await _take_in(turn, head, theirs)
        if isinstance(taken, Conflict):
            return Synced(step.moment, at, seen, shared=True, conflict=taken)
        head, shared = taken, True

    upstream = await turn.upstream()
    base = at.base if (head, upstream) == (at.head, at.base) and step.moment != "start" else None
    base = base or await _start_of_change(turn, head, upstream)
    conflict = None
    if base != upstream and state.job.rebases:
        moved = await _move_onto(turn, head, base, upstream, rewrite=not (shared or state.shared))
        if isinstance(moved, Conflict):
            conflict = moved
        else:
            head, base = moved, upstream
    return Synced(step.moment, await turn.revision(head, base), theirs, shared, conflict)


async def _take_in(turn: Turn, head: str, theirs: str) -> str | Conflict:
    git = turn.engine.repository.git
    fork = await merge_base(git, head, theirs)
    if fork != head:
        merged = await merge_trees(git, head, theirs)
        if merged.conflicts:
            return Conflict(theirs, fork, merged.conflicts, with_base=False)
        theirs = await commit_tree(
            git, merged.tree, [head, theirs], "Merge the commits pushed to this branch"
        )
    await turn.worktree.move_to(theirs)
    return theirs


async def _start_of_change(turn: Turn, head: str, upstream: str) -> str:
    """The recorded base where it is later than the fork, as when a parent was squashed; else the fork."""
    repository, recorded = turn.engine.repository, turn.state.at.base
    fork = await merge_base(repository.git, upstream, head)
    outdated = await repository.is_ancestor(recorded, fork) or not await repository.is_ancestor(
        recorded, head
    )
    return fork if outdated else recorded


async def _move_onto(turn: Turn, head: str, since: str, upstream: str, rewrite: bool) -> str | Conflict:
    """A rebase where that gives the merged tree and rewrites nobody else's commits; else a merge."""
    git, worktree = turn.engine.repository.git, turn.worktree
    merged = await merge_trees(git, head, upstream, since)
    if merged.conflicts:
        return Conflict(upstream, since, merged.conflicts)
    if rewrite and await worktree.rebase(since, upstream):
        rebased, tree = (await worktree.git.text("rev-parse", "HEAD", "HEAD^{tree}")).split()
        if tree == merged.tree:
            return rebased
    commit = await commit_tree(git, merged.tree, [head, upstream], f"Merge {turn.state.target}")
    await worktree.move_to(commit)
    return commit
