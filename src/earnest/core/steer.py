"""How a person's requests, answers, approvals and edits change an issue's state. Part of the reducer."""

from msgspec.structs import replace

from earnest.core import events as ev
from earnest.core.agent_results import Plan, ProposedCriterion
from earnest.core.conversation import Answer, PostedPlan, Request, comment_of, free_request_id
from earnest.core.issue import Criterion
from earnest.core.phase_selection import phases_before_plan
from earnest.core.phases import Phase
from earnest.core.resubmit import reopen
from earnest.core.state import Attempts, Progress, State
from earnest.core.steps import Ending
from earnest.core.summary import AWAITING_APPROVAL, WAITS_FOR_PERSON
from earnest.core.waits import has_begun, is_plan_shown, needs_approval, open_questions

FOLLOW_THE_PLAN = "The change follows the plan as it was edited on the issue."


def requested(state: State, event: ev.Requested) -> None:
    """Passes a request to the planner if no code is written yet, and otherwise to the coder."""
    state.request_keys.append(event.key)
    if not _reword_request(state, event):
        _add_request(state, event.key, event.text, event.author)
    if state.plan and not has_begun(state) and not state.progress.approved and _has_planner(state):
        _plan_again(state, keep_criteria=True)
    else:
        _ask_coder(state, event)
    _go_on(state)


def answered(state: State, event: ev.Answered) -> None:
    state.request_keys.append(event.key)
    state.conversation.answers.append(Answer(open_questions(state), event.text, event.author))
    if state.plan and _has_planner(state):
        # Drop the planner's criteria, which were based on a guessed answer.
        _plan_again(state, keep_criteria=False)
    elif state.plan:
        _replace_plan(state, replace(state.plan, questions=()))
    _go_on(state)


def approved(state: State, event: ev.Approved) -> None:
    """An approval counts only for a plan that is waiting for one, never for a plan that is yet to come."""
    state.request_keys.append(event.key)
    if needs_approval(state) and is_plan_shown(state) and not open_questions(state):
        state.progress.approved, state.conversation.needs_approval = True, False
        _go_on(state)


def plan_edited(state: State, event: ev.PlanEdited) -> None:
    conversation = state.conversation
    assert conversation.posted, "only a plan that was posted can be edited"
    state.request_keys.append(event.key)
    listed = tuple(criterion for criterion in conversation.posted.criteria if criterion.id in event.kept)
    conversation.posted = replace(conversation.posted, digest=event.digest, criteria=listed)
    conversation.plan_was_edited, conversation.earlier_plan = True, event.plan
    for number, text in enumerate(event.added):
        _add_request(state, f"{event.key}-{number}", text)
    if state.plan and state.progress.plan_posted:
        _adopt_edit(state, state.plan, event)
    elif state.plan:  # The planner has just revised the plan without seeing this edit.
        _plan_again(state, keep_criteria=True)


def _adopt_edit(state: State, plan: Plan, event: ev.PlanEdited) -> None:
    guessed = [c for c in state.own_criteria if c.source == "plan"]
    kept = tuple(ProposedCriterion(c.id, c.text) for c in guessed if c.id in event.kept)
    _replace_plan(state, replace(plan, plan=event.plan, criteria=kept))
    state.kept_criteria = state.conversation.earlier_criteria = ()
    if has_begun(state):
        _add_request(state, event.key, FOLLOW_THE_PLAN)
        _ask_coder(state, ev.Requested(event.key, "feedback", FOLLOW_THE_PLAN, is_criterion=True))
        _go_on(state)


def plan_posted(state: State, event: ev.PlanPosted) -> None:
    state.progress.plan_posted, state.attempts = True, Attempts()
    listed = state.own_criteria if state.job.issue.takes_proposals else ()
    state.conversation.posted = PostedPlan(event.comment, event.digest, listed) if event.comment else None


def comments_read(state: State, event: ev.CommentsRead) -> None:
    state.submission.has_read_comments, state.submission.reads_first = True, False
    state.attempts = Attempts()


def note_phase_done(state: State, phase: Phase) -> None:
    state.conversation.plans += phase.stage == "plan"
    requests = state.open_requests
    if phase.stage == "build" and requests and all(request.is_criterion for request in requests):
        state.requests.worked = len(state.requests.pending)  # The coder saw them as criteria.


def note_ending(state: State, ending: Ending) -> None:
    state.submission.has_new_input = False
    if ending.reason in WAITS_FOR_PERSON:
        state.progress.asked = ending.reason
    if ending.reason == AWAITING_APPROVAL:
        # Approving the plan also approves the answers that it assumes.
        state.progress.assumes_answers = True


def _add_request(state: State, key: str, text: str, author: str | None = None) -> None:
    name = free_request_id(criterion.id for criterion in state.criteria)
    state.conversation.requests.append(Request(key, Criterion(name, text, "request"), author))
    state.branch.pr_outdated = True


def _reword_request(state: State, event: ev.Requested) -> bool:
    """Updates the request of an edited comment, keeping its id. False if the comment had no request."""
    comment, requests = comment_of(event.key), state.conversation.requests
    place = next((place for place, each in enumerate(requests) if comment_of(each.key) == comment), None)
    if place is None:
        return False
    requests[place] = Request(event.key, replace(requests[place].criterion, text=event.text), event.author)
    pending, worked = state.requests.pending, state.requests.worked
    pending[worked:] = [each for each in pending[worked:] if comment_of(each.key) != comment]
    state.branch.pr_outdated = True
    return True


def _ask_coder(state: State, event: ev.Requested) -> None:
    if state.requests.worked == len(state.requests.pending):  # Requests that arrive together are one round.
        _count_round(state)
    state.requests.pending.append(event)


def _has_planner(state: State) -> bool:
    return any(state.job.phase(name).stage == "plan" for name in phases_before_plan(state.job))


def _plan_again(state: State, keep_criteria: bool) -> None:
    assert state.plan
    conversation = state.conversation
    guessed = tuple(c for c in state.own_criteria if c.source == "plan")
    conversation.earlier_criteria = guessed if keep_criteria else ()
    if state.progress.plan_posted or not conversation.plan_was_edited:
        conversation.earlier_plan = state.plan.plan
    state.progress, state.kept_criteria = Progress(spent=state.progress.spent), ()
    _count_round(state)


def _replace_plan(state: State, plan: Plan) -> None:
    done = state.progress.done
    phase = next(name for name, called in done.items() if isinstance(called.result, Plan))
    done[phase] = replace(done[phase], result=plan)


def _count_round(state: State) -> None:
    """Counts a round against the daemon's limit, unless a person started this run."""
    state.unattended.rounds += state.submission.unattended or state.ending is not None


def _go_on(state: State) -> None:
    state.submission.has_new_input = state.ending is not None
    reopen(state)
