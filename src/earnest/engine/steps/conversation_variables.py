"""The prompt values that say what people have asked for, and what was done so far."""

from typing import Any

from earnest.core.agent_results import Finding, Review, Work
from earnest.core.phases import Phase
from earnest.core.record import Record
from earnest.core.review_verdict import is_non_goal
from earnest.core.state import State
from earnest.core.steps import Call
from earnest.core.waits import assumed_questions
from earnest.engine.steps.context import StepContext

_MOST_FILES = 100


class WorkSoFar(Record, frozen=True):
    """What a coder who starts a fresh conversation needs to know of the branch."""

    base: str
    diffstat: str
    summary: str
    findings: tuple[Finding, ...]


async def conversation_variables(context: StepContext, step: Call, phase: Phase) -> dict[str, Any]:
    state, conversation = context.state, context.state.conversation
    plans, fixes = phase.stage == "plan", phase.name == "loop" and not step.conflict
    return {
        "requests": [criterion for criterion in state.criteria if criterion.source == "request"],
        "answers": conversation.answers,
        "assumed": assumed_questions(state),
        "earlier_plan": conversation.earlier_plan if plans else "",
        "earlier_criteria": conversation.earlier_criteria
        if plans and state.job.issue.takes_proposals
        else (),
        "plan_was_edited": conversation.plan_was_edited,
        "work_so_far": await _work_so_far(context, step) if fixes else None,
    }


async def _work_so_far(context: StepContext, step: Call) -> WorkSoFar:
    state, at = context.state, context.state.at
    diffstat = await context.run.repository.git.text("diff", f"--stat=120,90,{_MOST_FILES}", at.base, at.head)
    results = (called.result for called in (*state.progress.done.values(), *state.progress.fixes))
    summaries = [result.summary for result in results if isinstance(result, Work) and result.summary]
    summary = summaries[-1] if summaries else ""
    return WorkSoFar(at.base[:12], diffstat or "Nothing yet.", summary, _open_findings(state, step))


def _open_findings(state: State, step: Call) -> tuple[Finding, ...]:
    """The findings of the latest reviews, except non-goals and those already among the coder's gaps."""
    latest = state.judged or next(reversed(state.judgements.reviews.values()), {})
    reviews = (called.result for called in latest.values() if isinstance(called.result, Review))
    return tuple(
        finding
        for review in reviews
        for finding in review.findings
        if not is_non_goal(finding, state.job.issue.non_goals)
        and not any(finding.description in gap.subject for gap in step.gaps)
    )
