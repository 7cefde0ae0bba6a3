"""Notices that the base no longer holds the commit that a change started from, as after a force-push."""

from earnest.core.state import State
from earnest.git.merge import has_taken_in
from earnest.git.repository import Repository


async def was_dropped(repository: Repository, state: State, start: str, upstream: str) -> bool:
    """Whether `upstream` has lost `start`. A squashed or rebased parent does not count: its content stays."""
    if state.job.adopt or await repository.is_ancestor(start, upstream):
        return False
    is_related = (await repository.git.attempt("merge-base", start, upstream)).ok
    return not (state.parents and is_related and await has_taken_in(repository.git, upstream, start))


def starts_from_base(state: State) -> bool:
    """Whether the change's start is a commit of the base itself, and not of another issue's branch."""
    is_moved_off_parents = state.job.rebases and all(parent.merged for parent in state.parents)
    return state.branch.revision is not None and (is_moved_off_parents or not state.parents)
