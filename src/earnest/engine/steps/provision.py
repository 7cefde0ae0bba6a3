"""Names an issue's branch, and makes sure of its worktree."""

import anyio
from msgspec.structs import replace

from earnest.core.branch_names import free_branches, rival_branches
from earnest.core.events import Claimed, Provisioned
from earnest.core.job import Conflict
from earnest.core.steps import Provision
from earnest.engine.context import Base, Engine
from earnest.engine.steps.context import Turn
from earnest.engine.steps.sync import is_news, take_in
from earnest.errors import EarnestError
from earnest.evidence.setup import prepare_tree
from earnest.git import worktree_repair
from earnest.git.cli import Git
from earnest.git.merge import merge_base
from earnest.git.worktree import Worktree


async def claim(turn: Turn) -> Claimed:
    engine, job = turn.engine, turn.state.job
    if job.adopt and not await engine.repository.checkout_of(job.adopt):
        return Claimed(job.adopt)
    rivals = rival_branches(job.issue)
    local = await engine.repository.git.text(
        "for-each-ref", "--format=%(refname:lstrip=2)", *(f"refs/heads/{pattern}" for pattern in rivals)
    )
    taken = {*local.splitlines(), *(await engine.remote.heads(*rivals) if job.issue.on_forge else ())}
    free = free_branches(job.issue, taken)
    return Claimed(next(name for name in free if not engine.worktree(name).path.exists()))


async def provision(turn: Turn, step: Provision) -> Provisioned:
    await turn.engine.launcher.end_orphans()
    worktree, repository = turn.worktree, turn.engine.repository
    await worktree_repair.follow_move(worktree)
    if turn.state.revision is None:
        return await _create(turn)
    await worktree_repair.refuse_if_checked_out_elsewhere(worktree)
    if not worktree.exists:
        if not await repository.commit_of(turn.state.at.head):
            return replace(await _create(turn), afresh=True)
        await worktree.create(turn.state.at.head, turn.engine.excludes)
    return await _reenter(turn, step)


async def _create(turn: Turn) -> Provisioned:
    engine, job, worktree = turn.engine, turn.state.job, turn.worktree
    start = upstream = await turn.upstream()
    followed = None
    if job.adopt:
        start = await engine.adopted_tip(job.adopt, job.issue.on_forge)
        is_away = job.issue.on_forge and not await engine.repository.commit_of(f"refs/heads/{job.adopt}")
        followed = start if is_away or job.adopt != worktree.branch else None
    if worktree.exists:
        await worktree.remove_stale_locks()
        head = (await worktree.status()).head
        await turn.go_back_to(head)
    else:
        head = await worktree.create(start, engine.excludes)
    # The branch may date from an attempt whose setup failed, and that may have been mended since.
    if head != start and await engine.repository.is_ancestor(head, start):
        await worktree.move_to(head := start)
    elif head != start and followed:
        await turn.go_back_to(head := start)
    fork = upstream if head == upstream else await merge_base(engine.repository.git, upstream, head)
    base = await turn.base()
    if not job.options.phases or any(job.phase(name).writes for name in job.options.phases):
        engine.warm_up(base, fork)
    await prepare(engine, worktree, base, fork, turn.history.issue)
    return await _provisioned(turn, head, fork, followed)


async def _reenter(turn: Turn, step: Provision) -> Provisioned:
    worktree, at, cut = turn.worktree, turn.state.at, turn.state.progress.unfinished
    await worktree.remove_stale_locks()
    head, followed = at.head, turn.state.followed
    if step.leftovers == "scratch" or worktree.preparing.exists():
        await turn.tidy()
        worktree.preparing.unlink(missing_ok=True)
    elif step.leftovers == "work" and cut:
        head = await worktree.commit(f"Keep the unfinished work of {cut.phase}", since=at.head)
    else:
        await worktree_repair.refuse_unless_on_branch(worktree)
        await worktree_repair.catch_up(worktree)
        head, followed = await _follow_adopted_branch(turn, await worktree.commit("Keep edits made by hand"))
    return await _provisioned(turn, head, at.base, followed)


async def _provisioned(turn: Turn, head: str, base: str, followed: str | None) -> Provisioned:
    revision = await turn.revision(head, base)
    return Provisioned(str(turn.worktree.path), revision, await _uncommitted(turn), followed=followed)


async def _follow_adopted_branch(turn: Turn, head: str) -> tuple[str, str | None]:
    """Takes in what became of a branch that lives elsewhere. Gives our head, and theirs."""
    engine, worktree, adopted, seen = turn.engine, turn.worktree, turn.state.job.adopt, turn.state.followed
    if adopted and adopted != worktree.branch:
        where, theirs = adopted, await engine.repository.newest(adopted, engine.remote.name)
    elif adopted and seen:
        where, theirs = (
            f"{engine.remote.name}/{adopted}",
            (await engine.remote.fetch(adopted)).get(adopted, seen),
        )
    else:
        return head, None
    if not await is_news(engine.repository, head, theirs, seen):
        return head, theirs
    moved = await take_in(worktree, head, theirs, seen)
    if isinstance(moved, Conflict):
        raise EarnestError(
            f"{where} conflicts with the fixes on {worktree.branch}.",
            f"Merge {worktree.branch} into {where}, and run the same command again.",
            kind="conflict",
        )
    return moved, theirs


async def _uncommitted(turn: Turn) -> tuple[str, ...]:
    adopted = turn.state.job.adopt
    checkout = await turn.engine.repository.checkout_of(adopted) if adopted else None
    if checkout is None or adopted == turn.state.branch:
        return ()
    listing = await Git(checkout).run("status", "--porcelain", "--no-renames", "-z")
    return tuple(entry[3:] for entry in listing.paths[:20])


async def prepare(engine: Engine, worktree: Worktree, base: Base, fork: str, subject: str) -> None:
    """Runs setup in a clean worktree, once for each commit that its change starts from."""
    if is_prepared(worktree, base, fork):
        return
    log = engine.log_folder(subject) / "setup.log"
    worktree.exclude(engine.excludes)
    worktree.preparing.touch()
    try:
        await prepare_tree(worktree.path, base.rules, engine.repository, engine.launcher, log)
    finally:
        with anyio.CancelScope(shield=True):
            await worktree.overlook_leftovers()
        worktree.preparing.unlink()
    worktree.prepared.write_text(_preparation(base, fork))


def is_prepared(worktree: Worktree, base: Base, fork: str) -> bool:
    if not base.rules.setup and not base.rules.copy:
        return True
    return worktree.prepared.exists() and worktree.prepared.read_text() == _preparation(base, fork)


def _preparation(base: Base, fork: str) -> str:
    return repr((fork, base.rules.setup, base.rules.copy))
