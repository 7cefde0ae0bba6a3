"""The rules for one agent call: who should not take it, how it starts, and which results are accepted."""

from earnest.core.agent_results import Plan, Result, Review
from earnest.core.events import AgentStarted
from earnest.core.evidence import SETUP_FAILED
from earnest.core.failures import Failure
from earnest.core.issue_parser import MAX_CRITERIA
from earnest.core.phases import REVIEWING_ROLES, Phase
from earnest.core.review_verdict import aligned_with_criteria, left_out
from earnest.core.state import State
from earnest.core.steps import Call
from earnest.core.supersede import with_supersessions_checked


def executors_to_avoid(state: State, phase: Phase) -> tuple[set[str], ...]:
    """The executors that should not review: first the code's authors, then its earlier reviewers."""
    reviewers = {state.judged[name].executor for name in state.current_reviews}
    return (set(state.totals.coders), reviewers) if phase.role in REVIEWING_ROLES else ()


def session_to_resume(state: State, step: Call, phase: Phase) -> AgentStarted | None:
    """The session of an interrupted coder. Read-only phases always start a new one."""
    failed = state.attempts.failed
    overflowed = failed is not None and failed.failure.kind == "context_overflow"
    return state.agent if phase.writes and not step.conflict and not overflowed else None


def skips_setup(state: State) -> bool:
    """Whether the change broke setup. The coder then starts without setup and services, to fix it."""
    evidence = state.current_evidence
    return evidence is not None and bool(evidence.of_kind(SETUP_FAILED))


def checked_result(state: State, result: Result) -> tuple[Result, Failure | None]:
    """The result as it is stored. A review that leaves out a criterion fails, as does too long a plan."""
    if isinstance(result, Plan) and (count := len(result.criteria)) > MAX_CRITERIA:
        message = f"The plan has {count:,} criteria, and the limit is {MAX_CRITERIA}."
        return result, Failure("no_result", message)
    if not isinstance(result, Review):
        return result, None
    review = aligned_with_criteria(result, state.criteria, state.judgements.objections.get(state.basis, ()))
    if missing := left_out(review, state.criteria):
        return review, Failure("no_result", f"The review left out {', '.join(missing)}.")
    return with_supersessions_checked(review, state), None
