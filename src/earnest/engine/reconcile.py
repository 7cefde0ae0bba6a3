"""Learns what people did with delivered work: merged it, closed it or its issue, or pushed to it."""

from msgspec.structs import replace

from earnest.core.dependencies import INTO_STACK
from earnest.core.events import Ended, Requested
from earnest.core.job import Job
from earnest.core.publishing import chosen_base, may_have_pull
from earnest.core.state import State
from earnest.core.steps import Ending
from earnest.core.summary import CLOSED, Summary
from earnest.engine.context import RunContext
from earnest.engine.rewritten_base import starts_from_base, was_dropped
from earnest.errors import EarnestError
from earnest.forges.forge import Pull
from earnest.git.merge import has_taken_in
from earnest.journal.summaries import issue_lock
from earnest.reports.comments import unchecked_body
from earnest.system.locks import try_lock


async def reconcile(context: RunContext, issue: str) -> Summary | None:
    """Records a merge, close or push, and returns the summary. Skips an issue that another process holds."""
    summaries = context.journal.summaries
    known = summaries.of(issue)
    if known is None or known.state in CLOSED or known.fleet:
        return known
    if known.imported_from and not (known.head or known.pr):
        return known
    if lock := try_lock(issue_lock(context.repository.state_dir, issue), "reconcile"):
        with lock:
            history = context.journal.history(issue)
            if news := await outside_change(context, history.state):
                if isinstance(news, Requested):
                    await withdraw_unchecked(context, history.state)
                history.append(news)
    return summaries.of(issue)


async def outside_change(context: RunContext, state: State) -> Ended | Requested | None:
    context = context.with_forge_of(state.job.overrides)
    # Check the issue before the pull request: a merge between the two requests also closes the issue.
    is_dropped = not await context.trackers.of(state.job.issue).is_open(state.job.issue.id)
    pull = await (await context.forge()).pull(state.branch.pr.number) if state.branch.pr else None
    is_merged = pull.state == "merged" if pull else await _is_in_base(context, state)
    if is_merged and pull and await _is_stranded(context, state, pull):
        detail = f"It was merged into {pull.base} after that was merged, so {state.job.base} lacks it."
        return Ended(Ending("abandoned", detail=detail))
    if is_merged:
        is_into_link = pull and pull.base != state.job.base and state.job.links_below
        return Ended(Ending("merged", INTO_STACK if is_into_link else None))
    if pull and pull.state == "closed":
        return Ended(Ending("abandoned", detail="The pull request was closed without a merge."))
    if is_dropped:
        return Ended(Ending("abandoned", detail="The issue was closed without a merge."))
    pushed = await _push_to(context, state, pull) if pull and state.branch.revision else None
    return pushed or await _rewrite_of_base(context, state)


async def _rewrite_of_base(context: RunContext, state: State) -> Requested | None:
    """Requests a sync if the base was rewritten after the last one, so that dropped commits do not return."""
    is_out = state.branch.pr is not None or "delivery" in state.round.synced
    if not (is_out and starts_from_base(state)) or state.job.imported_from:
        return None
    key, repository = f"rewritten-{state.at.base}", context.repository
    if key in state.request_keys:
        return None
    try:
        tip = await context.bases.recent_tip(
            state.job.base, state.job.issue.uses_remote or bool(state.job.fleet)
        )
    except EarnestError:  # The base was deleted or is out of reach. The next step that needs it says so.
        return None
    is_dropped = await was_dropped(repository, state, state.at.base, tip)
    # The cached tip may be older than the issue's start.
    return Requested(key, "pushed") if is_dropped and await _is_gone(context, state) else None


async def _is_gone(context: RunContext, state: State) -> bool:
    tip = await context.bases.tip(state.job.base, state.job.issue.uses_remote or bool(state.job.fleet))
    return not await context.repository.is_ancestor(state.at.base, tip)


async def withdraw_unchecked(context: RunContext, state: State) -> None:
    """Makes the pull request a draft, since a person's change has outdated its report."""
    if may_have_pull(state) and state.branch.name:
        forge = await context.with_forge_of(state.job.overrides).forge()
        await forge.withdraw_pull(state.branch.name, unchecked_body(state))


async def with_chosen_base(context: RunContext, job: Job) -> Job:
    """Follows a pull request that a person has pointed at another base, unless this run names a new one."""
    history = context.journal.history(job.issue.id)
    pull = None if history.is_empty or job.stack else history.state.branch.pr
    if (
        pull is None
        or job.base != history.state.job.base
        or (history.state.ending and history.state.ending.state in CLOSED)
    ):
        return job
    shown = await (await context.forge()).pull(pull.number)
    return replace(job, base=chosen_base(history.state, shown.base) or job.base)


async def _is_stranded(context: RunContext, state: State, pull: Pull) -> bool:
    """Whether it was merged into a parent's branch after that was merged, and so never reached the base."""
    for below in filter(None, map(context.journal.summaries.of, state.job.follows)):
        if below.branch == pull.base and (their := context.journal.history(below.id).state.branch.pr):
            left_at = (await (await context.forge()).pull(their.number)).merged_at
            return bool(left_at and pull.merged_at and left_at < pull.merged_at)
    return False


async def shows_real_head(context: RunContext, state: State, pull: Pull) -> bool:
    """Whether the pull request's head is current. A forge shows the old commit for a while after a push."""
    if pull.head == state.branch.remote_head:
        return True
    return (await context.push_remote.fetch(pull.branch)).get(pull.branch) == pull.head


async def _push_to(context: RunContext, state: State, pull: Pull) -> Requested | None:
    # The key has the old and the new head, since a person may push an earlier commit again.
    key = f"pushed-{state.branch.remote_head}-{pull.head}"
    is_news = pull.head not in (state.branch.remote_head, state.at.head) and key not in state.request_keys
    return Requested(key, "pushed") if is_news and await shows_real_head(context, state, pull) else None


async def _is_in_base(context: RunContext, state: State) -> bool:
    if state.ending is None or state.branch.revision is None:
        return False
    at, repository = state.at, context.repository
    if at.tree == at.base_tree:
        return False
    try:
        tip = await repository.newest(state.job.base, context.remote.name)
    except EarnestError:  # The base has been deleted.
        return False
    if tip == at.base or not await repository.commit_of(at.head):
        return False
    is_ancestor = await repository.is_ancestor(at.head, tip)
    return is_ancestor or await has_taken_in(repository.git, tip, at.head, at.base)
