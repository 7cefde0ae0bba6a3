"""Keeps a queue from pushing commits that its base has dropped, as after a force-push."""

from earnest.engine.bases import Base
from earnest.engine.context import RunContext
from earnest.errors import EarnestError
from earnest.git.merge import independent
from earnest.queue.branch import QueueBranch
from earnest.system.files import write_atomically


async def note_start(context: RunContext, branch: QueueBranch, base: Base, start: str, fetched: bool) -> None:
    """Records the newest commit that the branch has from the remote's base. `fetched`: `base` is that one."""
    remote_base = base.commit if fetched else f"refs/remotes/{context.remote.name}/{base.name}"
    shared = await context.repository.git.attempt("merge-base", start, remote_base)
    if shared.ok and (entry := (base.name, shared.text)) not in (starts := _starts(branch)):
        lines = (f"{name} {commit}\n" for name, commit in (*starts, entry))
        write_atomically(branch.folder / "starts", "".join(lines))


async def refuse_dropped_commits(context: RunContext, branch: QueueBranch, base: Base, head: str) -> None:
    """Asks the remote anew, since a queue can run for hours."""
    tip, holds = await context.bases.tip(base.name, uses_remote=True), context.repository.is_ancestor
    starts = [commit for name, commit in _starts(branch) if name == base.name]
    dropped = [start for start in starts if await holds(start, head) and not await holds(start, tip)]
    if dropped:
        start = (await independent(context.repository.git, dropped))[0]
        raise EarnestError(
            f"{base.name} no longer has commit {start[:12]}, and pushing {branch.name} would bring it back.",
            f"Run `git rebase --onto {tip[:12]} {start[:12]} {branch.name}`, force-push the branch if it was "
            "pushed before, switch away from it, and run the same command again.",
            kind="push_rejected",
        )


def _starts(branch: QueueBranch) -> list[tuple[str, str]]:
    """Each is a base's name and a commit."""
    record = branch.folder / "starts"
    lines = record.read_text().splitlines() if record.exists() else []
    return [(name, commit) for name, _, commit in (line.rpartition(" ") for line in lines)]
