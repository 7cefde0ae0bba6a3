"""Brings a branch up to date: first with what people pushed to it, then with its base."""

from earnest.core.events import Synced
from earnest.core.job import Conflict
from earnest.core.steps import Sync
from earnest.engine.reconcile import withdraw_unchecked
from earnest.engine.rewritten_base import was_dropped
from earnest.engine.steps.context import StepContext
from earnest.git.merge import commit_tree, independent, merge_base, merge_trees, messages_of
from earnest.git.repository import Repository
from earnest.git.worktree import Worktree


async def sync(context: StepContext, step: Sync) -> Synced:
    state, at, branch = context.state, context.state.at, context.worktree.branch
    theirs = (await context.run.push_remote.fetch(branch)).get(branch) if state.branch.published else None
    upstream = await context.upstream()
    shared = theirs is not None and await is_news(
        context.run.repository, at.head, theirs, state.branch.remote_head
    )
    if shared:
        await withdraw_unchecked(context.run, state)
    if shared or upstream != at.base:
        await context.reset_worktree()

    head = await _take_in_push(context, theirs) if theirs and shared else at.head
    if isinstance(head, Conflict):
        return Synced(step.moment, at, state.branch.remote_head, shared=True, conflict=head)
    is_unmoved = (head, upstream) == (at.head, at.base) and step.moment != "start"
    base = at.base if is_unmoved else await _start_of_change(context, head, upstream)
    dropped = base if await was_dropped(context.run.repository, state, base, upstream) else None
    conflict = None
    if dropped or (base != upstream and state.job.rebases):
        may_rewrite = not (shared or state.branch.shared)
        moved = await _move_onto(context, head, base, upstream, may_rewrite, must_rewrite=dropped is not None)
        if isinstance(moved, Conflict):
            conflict = moved
        else:
            head, base = moved, upstream
    return Synced(step.moment, await context.revision(head, base), theirs, shared, conflict, dropped)


async def is_news(repository: Repository, head: str, theirs: str, seen: str | None) -> bool:
    """Whether a person moved the branch: not if it is as last seen, or at a later commit of our own."""
    holds = repository.is_ancestor
    if theirs in (seen, head):
        return False
    return not await holds(theirs, head) or (seen is not None and await holds(theirs, seen))


async def _take_in_push(context: StepContext, theirs: str) -> str | Conflict:
    """Merges a person's push. If it builds on history that we have since rewritten, rebases it onto ours."""
    branch, head, holds = context.state.branch, context.state.at.head, context.run.repository.is_ancestor
    seen = branch.remote_head
    is_on_dropped = seen is not None and any([await holds(start, seen) for start in branch.dropped])
    if not (seen and is_on_dropped and await holds(seen, theirs)) or await holds(seen, head):
        return await take_in(context.worktree, head, theirs, seen)
    await context.worktree.move_to(theirs)
    moved = await _move_onto(context, theirs, seen, head, may_rewrite=False, must_rewrite=True)
    if not isinstance(moved, Conflict):
        return moved
    await context.worktree.move_to(head)
    return Conflict(theirs, seen, moved.files, with_base=False, replaces_history=True)


async def take_in(worktree: Worktree, head: str, theirs: str, seen: str | None) -> str | Conflict:
    """Merges `theirs`. If a person rewrote or rewound the branch, only our later changes are added to it."""
    repository = worktree.repository
    rewritten = seen if seen and not await repository.is_ancestor(seen, theirs) else None
    since = rewritten or await merge_base(repository.git, head, theirs)
    if since != head:
        merged = await merge_trees(repository.git, head, theirs, rewritten)
        if merged.conflicts:
            return Conflict(theirs, since, merged.conflicts, with_base=False)
        parents = [theirs] if rewritten else [head, theirs]
        theirs = await commit_tree(
            repository.git, merged.tree, parents, "Take in what was pushed to this branch"
        )
    await worktree.move_to(theirs)
    return theirs


async def _start_of_change(context: StepContext, head: str, upstream: str) -> str:
    """Where the change starts: a recorded start that `upstream` lacks, or else the merge base.

    `upstream` lacks it when a parent was squashed, for example. Starts that the base dropped earlier count
    too, since a person's push can bring one back.
    """
    repository = context.run.repository
    starts = [
        start
        for start in (*context.state.branch.dropped, context.state.at.base)
        if await repository.is_ancestor(start, head) and not await repository.is_ancestor(start, upstream)
    ]
    if starts:
        return (await independent(repository.git, starts))[0]
    return await merge_base(repository.git, upstream, head)


async def _move_onto(
    context: StepContext, head: str, since: str, upstream: str, may_rewrite: bool, must_rewrite: bool
) -> str | Conflict:
    """Rebases onto `upstream` if that gives the merged tree and rewrites only our commits; else merges.

    With `must_rewrite`, a merge would bring back what the base dropped. The commits are then rebased whoever
    made them, or else squashed.
    """
    git, worktree = context.run.repository.git, context.worktree
    merged = await merge_trees(git, head, upstream, since)
    if must_rewrite and not may_rewrite:
        await context.keep_commits(head)
    if merged.conflicts:
        return Conflict(upstream, since, merged.conflicts, replaces_history=must_rewrite)
    if (may_rewrite or must_rewrite) and await worktree.rebase(since, upstream):
        rebased, tree = (await worktree.git.text("rev-parse", "HEAD", "HEAD^{tree}")).split()
        if tree == merged.tree:
            return rebased
    if must_rewrite:
        commit = await commit_tree(
            git, merged.tree, [upstream], await messages_of(git, since, head, upstream)
        )
    else:
        commit = await commit_tree(git, merged.tree, [head, upstream], f"Merge {context.state.target}")
    await worktree.move_to(commit)
    return commit
