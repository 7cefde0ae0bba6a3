"""Removes the worktrees of issues that are over. Their branches stay."""

from dataclasses import dataclass

from earnest.core.events import Ended
from earnest.core.state import State
from earnest.core.steps import Ending
from earnest.core.summary import CLOSED
from earnest.engine.context import RunContext
from earnest.engine.reconcile import outside_change
from earnest.git.ignored_files import IgnoredFiles
from earnest.git.worktree import Worktree
from earnest.journal.summaries import issue_lock
from earnest.system.locks import try_lock
from earnest.text.terminal import printable


@dataclass(frozen=True)
class CleanResult:
    """A worktree that was removed, or why it was kept."""

    issue: str
    worktree: str
    kept_because: str | None = None


async def clean(context: RunContext, issue: str, *, dry_run: bool = False) -> CleanResult | None:
    """Removes a closed issue's worktree. None if it has none or is still open. `dry_run` changes nothing."""
    known = context.journal.summaries.of(issue)
    if known is None or known.branch is None:
        return None
    worktree = context.worktrees.of_branch(known.branch)
    lock = try_lock(issue_lock(context.repository.state_dir, issue), "clean") if worktree.exists else None
    if lock is None:
        return None
    with lock:
        history = context.journal.history(issue)
        state, ending = history.state, history.state.ending
        if not (ending and ending.state in CLOSED):
            news = await outside_change(context, state)
            if not isinstance(news, Ended):
                return None
            ending = news.ending
            if not dry_run:
                history.append(news)
        if not dry_run:
            await context.launcher.end_orphans()  # An orphaned process may still be writing there.
        reason = await _work_at_risk(context, worktree, _last_safe_commit(state, ending))
        if not reason and (
            large := await IgnoredFiles(worktree).remove_worktree(issue, context.notify, dry_run)
        ):
            reason = f"it has a large ignored file, {printable(large)}"
    return CleanResult(issue, str(worktree.path), reason)


def _last_safe_commit(state: State, ending: Ending) -> str | None:
    if state.branch.pr or state.branch.revision is None:
        return state.branch.remote_head
    # Without a pull request, "merged" means that this commit was found in the base.
    return state.at.head if ending.state == "merged" else state.at.base


async def _work_at_risk(context: RunContext, worktree: Worktree, safe: str | None) -> str | None:
    status = await worktree.status()
    if status.dirty:
        return "it has uncommitted changes"
    if edited := await worktree.submodules.edited():
        return f"it has edits in the submodule {printable(edited[0])}"
    if safe and await context.repository.is_ancestor(status.head, safe):
        return None
    return "it has commits that were not pushed"
