"""Removes the worktrees of issues that are over. Their branches stay."""

from dataclasses import dataclass

from earnest.core.endings import CLOSED
from earnest.core.events import Ended
from earnest.core.state import State
from earnest.engine.engine import Engine
from earnest.engine.reconciling import news_of
from earnest.git.worktree import Worktree
from earnest.journal.summaries import issue_lock
from earnest.system.locks import try_lock


@dataclass(frozen=True)
class Cleaning:
    issue: str
    worktree: str
    kept_because: str | None = None


async def clean(engine: Engine, issue: str, *, dry_run: bool = False) -> Cleaning | None:
    """None if it has no worktree, or is not over. With `dry_run` the forge is asked, and nothing recorded."""
    history = engine.journal.history(issue)
    if history.is_empty or history.state.branch is None:
        return None
    worktree = engine.worktree(history.state.branch)
    lock = try_lock(issue_lock(engine.repository.state_dir, issue), "clean") if worktree.exists else None
    if lock is None:
        return None
    with lock:
        history.refresh()
        state = history.state
        if not (state.ending and state.ending.state in CLOSED):
            news = await news_of(engine, state)
            if not isinstance(news, Ended):
                return None
            if not dry_run:
                history.append(news)
        reason = await _work_at_risk(engine, state, worktree)
        if reason is None and not dry_run:
            await worktree.remove()
    return Cleaning(issue, str(worktree.path), reason)


async def _work_at_risk(engine: Engine, state: State, worktree: Worktree) -> str | None:
    status = await worktree.status()
    if status.dirty:
        return "it has uncommitted changes"
    # Without a pull request, "merged" was told from this very commit.
    safe = state.remote_head if state.pr else state.at.head
    if safe and await engine.repository.is_ancestor(status.head, safe):
        return None
    return "it has commits that were not pushed"
