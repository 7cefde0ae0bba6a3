"""What submitting an issue again resets in its state. Part of the reducer."""

from collections import Counter

from msgspec.structs import replace

from earnest.core import gate
from earnest.core.events import Submitted
from earnest.core.evidence import EMPTY_SUBMODULE, INCOMPLETE, OUTSIDE_IMPORT, SETUP_FAILED
from earnest.core.issue import Criterion, Issue
from earnest.core.job import Job, Revision
from earnest.core.state import (
    Attempts,
    Branch,
    Progress,
    Requests,
    Round,
    State,
    Submission,
    UnattendedCounts,
)
from earnest.core.summary import CLOSED, DELIVERED, WAITS_FOR_PERSON
from earnest.core.waits import has_begun, needs_approval

_MACHINE_TROUBLE = frozenset({INCOMPLETE, OUTSIDE_IMPORT, SETUP_FAILED})


def reopen(state: State) -> None:
    """Starts a new set of iterations, because something changed that could alter the result."""
    state.round = Round(gating=gate.is_on_from_start(state.job))


def forget_commits(state: State) -> None:
    """Git no longer has the issue's commits, so the work starts again."""
    state.branch.revision = state.branch.remote_head = None
    state.progress, state.round = Progress(spent=state.progress.spent), Round()


def resubmit(state: State, event: Submitted) -> None:
    old, new = state.job, event.job
    asks_otherwise = _asked_by(new.issue) != _asked_by(old.issue)
    starts_over = event.force or asks_otherwise or _is_reworded_while_waiting(state, new.issue)
    state.branch.pr_outdated |= asks_otherwise or (new.rules, new.base) != (old.rules, old.base)
    if starts_over:
        _set_plan_aside(state, new)
    _note_new_text(state, new)
    if state.ending and state.ending.state in CLOSED:
        _forget_pull(state, merged=state.ending.state == "merged")
    _start_submission(state, event.unattended)
    state.job = new
    _forget_removed_phases(state)
    if new.adopt not in (None, old.adopt):
        _forget_branch(state)
    if starts_over:
        state.progress, state.agent = Progress(), None
    if starts_over or (new.subject != old.subject and not _delivered_as_asked(state, old)):
        reopen(state)
    found = state.current_evidence.findings if state.current_evidence else ()
    alarms = [finding.kind for finding in found if finding.severity != "note"]
    doubts_all = event.force or any(finding.kind == EMPTY_SUBMODULE for finding in found)
    is_asked = event.fresh and state.current_evidence is not None
    state.judgements.recheck = is_asked or any(doubts_all or kind in _MACHINE_TROUBLE for kind in alarms)
    _apply_new_options(state, old)
    state.conversation.needs_approval |= needs_approval(state)


def _is_reworded_while_waiting(state: State, issue: Issue) -> bool:
    """Whether the issue was edited while waiting for a person, which counts as a reply to the plan."""
    is_waiting = state.ending is not None and state.ending.reason in WAITS_FOR_PERSON
    return is_waiting and (issue.title, issue.body) != (state.job.issue.title, state.job.issue.body)


def _set_plan_aside(state: State, new: Job) -> None:
    """Keeps the old plan's criteria, and a person's edits of it, to show to the next planner."""
    conversation = state.conversation
    has_criteria = bool(state.plan or state.kept_criteria or conversation.earlier_criteria)
    earlier = state.own_criteria if has_criteria and new.wording == state.job.wording else ()
    if new.steerable:
        state.kept_criteria = ()
        conversation.earlier_criteria = tuple(c for c in earlier if c.source == "plan")
        conversation.found_unmet += _rejected(state, conversation.earlier_criteria)
    else:
        state.kept_criteria = earlier
    if not conversation.plan_was_edited:
        conversation.earlier_plan = ""
    elif state.plan:
        conversation.earlier_plan = state.plan.plan


def _rejected(state: State, criteria: tuple[Criterion, ...]) -> list[str]:
    reviews = state.current_reviews.values()
    unmet = {judged.id for review in reviews for judged in review.criteria if judged.status == "not_met"}
    return [criterion.text for criterion in criteria if criterion.id in unmet]


def _note_new_text(state: State, new: Job) -> None:
    conversation, before = state.conversation, {criterion.text for criterion in state.job.issue.criteria}
    if state.branch.name is None or not new.steerable:
        conversation.background |= Counter(new.issue.comments)
    for criterion in new.issue.criteria if conversation.requests else ():
        if criterion.text not in before:
            conversation.added_after[criterion.text] = len(conversation.requests)


def _asked_by(issue: Issue) -> object:
    """The criteria, plus the title and body if the planner derives criteria from those."""
    return (issue.criteria, issue.title, issue.body) if issue.takes_proposals else issue.criteria


def _forget_pull(state: State, merged: bool) -> None:
    at = state.branch.revision
    if merged and at and (state.branch.pr is None or at.head == state.branch.remote_head):
        # Replaying squashed commits would conflict with what the base has done to them since.
        state.branch.revision = Revision(at.head, at.tree, base=at.head, base_tree=at.tree)
    state.branch.pr = None


def _forget_branch(state: State) -> None:
    """Resets the branch's state. The plan and the judgements belong to the issue, and stay."""
    state.branch, state.requests = Branch(), Requests()
    state.agent, state.progress.unfinished, state.progress.fixes = None, None, []
    reopen(state)


def _forget_removed_phases(state: State) -> None:
    """Drops the custom phases that the user removed or renamed while the issue was under way."""
    progress, known = state.progress, state.job.registry
    progress.done = {name: called for name, called in progress.done.items() if name in known}
    if route := progress.route:
        progress.route = replace(route, phases=tuple(name for name in route.phases if name in known))
    if progress.unfinished and progress.unfinished.phase not in known:
        progress.unfinished = state.agent = None


def _start_submission(state: State, unattended: bool) -> None:
    if not unattended:
        state.unattended = UnattendedCounts()
    elif state.ending and state.ending.state in ("halted", "failed"):
        state.unattended.idle_resumes += 1
    state.submission, state.attempts = Submission(state.updated_at, unattended), Attempts()
    # Once there is code, the daemon reads the comments itself, so that it can hold to its limit on rounds.
    state.submission.reads_first = state.branch.name is not None and not (unattended and has_begun(state))


def _delivered_as_asked(state: State, old: Job) -> bool:
    """Whether the work was delivered with the same checks and base, so that rewording does not reopen it."""
    delivered = state.round.last_ending is not None and state.round.last_ending.state in DELIVERED
    return delivered and (state.job.rules, state.job.base) == (old.rules, old.base)


def _apply_new_options(state: State, old: Job) -> None:
    new, progress = state.job, state.progress
    if new.demands != old.demands:
        state.round.last_ending = state.round.dead_end = progress.route = None
    gate.note_submission(state, old)
