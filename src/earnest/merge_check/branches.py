"""Which branches a merge check is about, and where each is now. Nothing is recorded in the journal."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from earnest.core.events import Ended
from earnest.core.graph import in_order
from earnest.core.state import State
from earnest.core.summary import CLOSED, DELIVERED
from earnest.engine.context import RunContext
from earnest.engine.reconcile import outside_change
from earnest.errors import EarnestError
from earnest.merge_check.model import Member


@dataclass(frozen=True)
class Selection:
    """The branches to check together, and their base."""

    base: str
    uses_remote: bool
    members: tuple[Member, ...]
    """Each after those that it builds on."""


async def select_members(context: RunContext, named: Sequence[str], base: str | None) -> Selection:
    """The named issues and those that they build on; without any, all that are delivered."""
    wanted = [*dict.fromkeys(named)] or _delivered(context)
    states: dict[str, State] = {}
    for issue in wanted:  # The list grows by each one's parents as it is walked.
        state = context.journal.history(issue).state
        if reason := await _why_left_out(context, issue, state, base):
            context.notify(f"#{issue} is left out: {reason}.")
            continue
        states[issue] = state
        for parent in state.parents:
            if not parent.merged and parent.id not in wanted:
                context.notify(f"#{issue} builds on #{parent.id}, and holds its commits.")
                wanted.append(parent.id)
    graph = {issue: _builds_on(context, state, states) for issue, state in states.items()}
    members = [_member(states[issue], graph[issue]) for issue in in_order(graph)]
    uses_remote = any(state.job.issue.uses_remote for state in states.values())
    return Selection(_common_base(states), uses_remote, await at_present(context, members))


def context_for(context: RunContext, named: Sequence[str]) -> RunContext:
    """With the remotes that these issues were started on. Without any, those of all that are delivered."""
    jobs = [context.journal.history(issue).state.job for issue in named or _delivered(context)]
    contexts = {context.with_forge_of(job.overrides) for job in jobs if job.issue.uses_remote}
    if len(contexts) > 1:
        raise EarnestError("These issues are on different remotes.", "Name the issues of one.")
    return contexts.pop() if contexts else context


def _delivered(context: RunContext) -> list[str]:
    """By number, since the order of delivery is chance."""
    ids = [known.id for known in context.journal.summaries.in_states(DELIVERED)]
    return sorted(ids, key=lambda issue: (len(issue), issue))


async def _why_left_out(context: RunContext, issue: str, state: State, base: str | None) -> str | None:
    if state.job.imported_from:
        return f"it was imported; `earnest ready {issue}` checks it"
    if base and state.job.base != base.removeprefix(f"{context.remote.name}/"):
        return f"it is meant for {state.job.base}"
    ending = state.ending
    if ending and ending.state in CLOSED:
        return f"it is {ending.state}"
    if isinstance(news := await outside_change(context, state), Ended):
        return f"it is {news.ending.state}"
    if ending is None or ending.state not in DELIVERED:
        raise EarnestError(
            f"#{issue} is not delivered: it is {ending.state if ending else 'unfinished'}.",
            f"`earnest status {issue}` says what to do next. Or name only issues that do not need it.",
        )
    return None


def _builds_on(context: RunContext, state: State, among: Collection[str]) -> tuple[str, ...]:
    """Also through issues that are left out, such as one that was merged into its parent."""
    parents = list(state.job.after)
    for parent in parents:
        if parent not in among and not (history := context.journal.history(parent)).is_empty:
            parents += [other for other in history.state.job.after if other not in parents]
    return tuple(parent for parent in parents if parent in among)


def _member(state: State, after: tuple[str, ...]) -> Member:
    assert state.ending and state.branch.name, "only delivered issues are members"
    issue, pr = state.job.issue, state.branch.pr
    return Member(
        id=issue.id,
        reference=issue.path or issue.id,
        title=issue.title,
        state=state.ending.state,
        branch=state.branch.name,
        head=state.at.head,
        delivered_head=state.at.head,
        after=after,
        built_on={parent.id: parent.head for parent in state.parents if not parent.merged},
        pull_number=pr.number if pr else None,
        pr=pr.url if pr else None,
    )


def _common_base(states: dict[str, State]) -> str:
    bases = sorted({state.job.base for state in states.values()})
    if not bases:
        raise EarnestError("No delivered issue is waiting for a merge.", "`earnest run` delivers issues.")
    if len(bases) > 1:
        raise EarnestError(
            f"These issues are meant for different branches: {', '.join(bases)}.", "Choose one with --base."
        )
    return bases[0]


async def at_present(context: RunContext, members: Sequence[Member]) -> tuple[Member, ...]:
    """With the heads that a person would merge: a pull request's on the remote, and any other here."""
    published = [member.branch for member in members if member.pr]
    pushed = await context.push_remote.fetch(*published) if published else {}
    present = []
    for member in members:
        branch = member.branch
        head = pushed.get(branch) if member.pr else await context.repository.commit_of(f"refs/heads/{branch}")
        if head is None:
            where = context.push_remote.name if member.pr else "this repository"
            raise EarnestError(
                f"The branch of #{member.id}, {branch}, is gone from {where}.",
                f"Restore it at {member.delivered_head[:12]}, or name only the other issues.",
            )
        present.append(replace(member, head=head))
    return tuple(present)
