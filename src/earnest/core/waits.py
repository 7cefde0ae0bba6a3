"""When an issue stops for a person before any code is written, and when comments are read."""

from earnest.core.agent_results import Question
from earnest.core.state import State
from earnest.core.steps import Ending, Finish, ReadComments
from earnest.core.summary import AWAITING_APPROVAL, QUESTIONS

MOST_QUESTIONS = 5
"""The most questions asked at once. The planner runs again after the answer, and can then ask the rest."""


def has_begun(state: State) -> bool:
    """Whether the work has gone past the plan."""
    progress = state.progress
    is_built = any(state.job.phase(name).stage != "plan" for name in progress.done)
    return bool(is_built or progress.baseline or progress.unfinished or state.job.gate_only)


def open_questions(state: State) -> tuple[Question, ...]:
    """The planner's questions that a person must answer before the work goes on."""
    plan, asks = state.plan, state.job.options.questions == "ask" and not state.progress.assumes_answers
    return plan.questions[:MOST_QUESTIONS] if plan and asks and not has_begun(state) else ()


def assumed_questions(state: State) -> tuple[Question, ...]:
    """The planner's questions for which the recommended answer stands."""
    return state.plan.questions if state.plan and not open_questions(state) else ()


def needs_approval(state: State) -> bool:
    is_wanted = state.conversation.needs_approval or state.job.options.approve_plan
    return is_wanted and not state.progress.approved and not has_begun(state)


def is_plan_shown(state: State) -> bool:
    """Whether people could have seen the current plan. Only then can they answer it or approve it."""
    return state.progress.plan_posted or is_waiting(state)


def wait_ending(state: State) -> Ending | None:
    if questions := open_questions(state):
        asked = "a question" if len(questions) == 1 else f"{len(questions)} questions"
        return Ending("halted", QUESTIONS, f"The planner has {asked}. No code is written before the answer.")
    if needs_approval(state):
        return Ending("planned", AWAITING_APPROVAL, "No code is written until a person approves the plan.")
    return None


def wait_key(state: State, ending: Ending) -> str:
    """The key of the comment that announces a wait. Each plan gets a new comment, so people are notified."""
    return f"{ending.reason}-{state.conversation.plans}".lower()


def is_waiting(state: State) -> bool:
    """Whether the issue has stopped and asked a person, who has not replied yet."""
    ending = wait_ending(state)
    return ending is not None and state.progress.asked == ending.reason


def wait_for_person(state: State) -> Finish | None:
    ending = wait_ending(state)
    return Finish(ending, repeat=is_waiting(state)) if ending else None


def read_at_start(state: State) -> ReadComments | None:
    return read_again(state) if state.submission.reads_first else None


def read_before_posting(state: State) -> ReadComments | None:
    """Reads comments before the plan is posted, so no edit is lost and no old comment counts as a reply."""
    return read_again(state) if state.conversation.posted or wait_ending(state) else None


def read_again(state: State) -> ReadComments | None:
    """The step to re-read comments.

    None if the issue has no tracker, or nothing slow ran since the last read.
    """
    has_comments = state.job.steerable and state.job.issue.is_tracked
    return ReadComments() if has_comments and not state.submission.has_read_comments else None
