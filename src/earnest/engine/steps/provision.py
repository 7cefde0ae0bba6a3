"""Names an issue's branch, and creates or restores its worktree."""

from msgspec.structs import replace

from earnest.core.branch_names import competing_branches, free_branches
from earnest.core.events import BranchNamed, Provisioned
from earnest.core.job import Conflict
from earnest.core.steps import Provision
from earnest.engine.steps.context import StepContext
from earnest.engine.steps.sync import is_news, take_in
from earnest.errors import EarnestError
from earnest.evidence.setup import keep_copied_secrets
from earnest.git import worktree_repair
from earnest.git.cli import Git
from earnest.git.ignored_files import IgnoredFiles
from earnest.git.merge import merge_base
from earnest.git.repository import Repository


async def name_branch(context: StepContext) -> BranchNamed:
    run, job = context.run, context.state.job
    if job.adopt and not await run.repository.checkout_of(job.adopt):
        return BranchNamed(job.adopt)
    rivals = competing_branches(job.issue)
    local = await run.repository.git.text(
        "for-each-ref", "--format=%(refname:lstrip=2)", *(f"refs/heads/{pattern}" for pattern in rivals)
    )
    taken = {*local.splitlines(), *(await run.push_remote.heads(*rivals) if job.issue.uses_remote else ())}
    free = free_branches(job.issue, taken)
    return BranchNamed(next(name for name in free if not run.worktrees.of_branch(name).path.exists()))


async def provision(context: StepContext, step: Provision) -> Provisioned:
    await context.run.launcher.end_orphans()
    worktree, repository = context.worktree, context.run.repository
    await worktree_repair.follow_move(worktree)
    # The worktree's copy may hold values that the user has replaced since.
    for folder in (repository.root, worktree.path):
        keep_copied_secrets(context.run.settings.workspace.copy, folder)
    if context.state.branch.revision is None:
        return await _create(context)
    await worktree_repair.refuse_if_checked_out_elsewhere(worktree)
    if not worktree.exists:
        if not await repository.commit_of(context.state.at.head):
            return replace(await _create(context), afresh=True)
        await worktree.create(context.state.at.head, context.run.worktrees.excludes)
    return await _reenter(context, step)


async def _create(context: StepContext) -> Provisioned:
    run, job, worktree = context.run, context.state.job, context.worktree
    start = upstream = await context.upstream()
    followed = None
    if job.adopt:
        start = await run.bases.adopted_tip(job.adopt, job.issue.uses_remote)
        is_away = job.issue.uses_remote and not await run.repository.commit_of(f"refs/heads/{job.adopt}")
        followed = start if is_away or job.adopt != worktree.branch else None
    if worktree.exists:
        await worktree.remove_stale_locks()
        head = (await worktree.status()).head
        await context.reset_worktree_to(head)
    else:
        head = await worktree.create(start, run.worktrees.excludes)
    # The branch may date from an attempt whose setup failed, and that may have been mended since.
    earlier = worktree.first_commit.read_text() if worktree.first_commit.exists() and not job.adopt else None
    if head != start and (head == earlier or await run.repository.is_ancestor(head, start)):
        await worktree.move_to(head := start)
    elif head != start and followed:
        await context.reset_worktree_to(head := start)
    fork = upstream if head == upstream else await _fork_of(run.repository, head, upstream, earlier)
    worktree.first_commit.write_text(fork)
    base = await context.base()
    if not job.options.phases or any(job.phase(name).writes for name in job.options.phases):
        run.bases.warm_up(base, fork)
    await run.worktrees.prepare(worktree, base, fork, context.history.issue)
    return await _provisioned(context, head, fork, followed)


async def _fork_of(repository: Repository, head: str, upstream: str, earlier: str | None) -> str:
    """The change's start: that of an earlier attempt if the base dropped it, else the merge base."""
    if (
        earlier
        and await repository.is_ancestor(earlier, head)
        and not await repository.is_ancestor(earlier, upstream)
    ):
        return earlier
    return await merge_base(repository.git, upstream, head)


async def _reenter(context: StepContext, step: Provision) -> Provisioned:
    worktree, at, cut = context.worktree, context.state.at, context.state.progress.unfinished
    await worktree.remove_stale_locks()
    await IgnoredFiles(worktree).restore()
    head, followed = at.head, context.state.branch.followed
    if step.leftovers == "scratch" or worktree.preparing.exists():
        await context.reset_worktree()
        worktree.preparing.unlink(missing_ok=True)
    elif step.leftovers == "work" and cut:
        head = await worktree.commit(f"Keep the unfinished work of {cut.phase}", since=at.head)
    else:
        await worktree_repair.refuse_unless_on_branch(worktree)
        await worktree_repair.catch_up(worktree)
        head, followed = await _follow_adopted_branch(
            context, await worktree.commit("Keep edits made by hand")
        )
    return await _provisioned(context, head, at.base, followed)


async def _provisioned(context: StepContext, head: str, base: str, followed: str | None) -> Provisioned:
    revision = await context.revision(head, base)
    return Provisioned(
        str(context.worktree.path),
        revision,
        await _uncommitted(context),
        followed=followed,
        submodule_edits=context.worktree.submodules.set_aside(),
    )


async def _follow_adopted_branch(context: StepContext, head: str) -> tuple[str, str | None]:
    """Merges new commits of an adopted branch in another checkout or on the remote. Returns both heads."""
    run, worktree, adopted, seen = (
        context.run,
        context.worktree,
        context.state.job.adopt,
        context.state.branch.followed,
    )
    if adopted and adopted != worktree.branch:
        where, theirs = adopted, await run.repository.newest(adopted, run.push_remote.name)
    elif adopted and seen:
        where, theirs = (
            f"{run.push_remote.name}/{adopted}",
            (await run.push_remote.fetch(adopted)).get(adopted, seen),
        )
    else:
        return head, None
    if not await is_news(run.repository, head, theirs, seen):
        return head, theirs
    moved = await take_in(worktree, head, theirs, seen)
    if isinstance(moved, Conflict):
        raise EarnestError(
            f"{where} conflicts with the fixes on {worktree.branch}.",
            f"Merge {worktree.branch} into {where}, and run the same command again.",
            kind="conflict",
        )
    return moved, theirs


async def _uncommitted(context: StepContext) -> tuple[str, ...]:
    adopted = context.state.job.adopt
    checkout = await context.run.repository.checkout_of(adopted) if adopted else None
    if checkout is None or adopted == context.state.branch.name:
        return ()
    listing = await Git(checkout).run("status", "--porcelain", "--no-renames", "-z")
    return tuple(entry[3:] for entry in listing.paths[:20])
