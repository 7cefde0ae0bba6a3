"""From an issue's whole state to its summary."""

import math
from typing import Any

from earnest.core.agent_findings import agent_findings
from earnest.core.agent_results import Question
from earnest.core.cause import cause_of
from earnest.core.criterion_status import criterion_statuses
from earnest.core.record import tag_of
from earnest.core.retry import is_due
from earnest.core.state import State
from earnest.core.steps import Call, Step, Wait
from earnest.core.summary import CLOSED, QUESTIONS, CriterionSummary, IssueState, Summary
from earnest.core.waits import open_questions


def step_name(step: Step) -> str:
    return step.phase if isinstance(step, Call) else tag_of(step)


def _question(asked: Question) -> dict[str, Any]:
    return {"question": asked.question, "options": list(asked.options), "recommended": asked.recommended}


def summarize(state: State) -> Summary:
    issue, ending, step, failed = state.job.issue, state.ending, state.submission.step, state.attempts.failed
    wakes_at = step.until if isinstance(step, Wait) else None
    under_way: IssueState = "queued" if step is None else "waiting" if wakes_at else "running"
    if state.submission.aborted and state.job.fleet:  # Local runs learn this from the issue's lock.
        under_way, wakes_at = "interrupted", None
    if state.submission.has_new_input:
        ending, under_way = None, "interrupted"
    return Summary(
        id=issue.id,
        title=issue.title,
        state=ending.state if ending else under_way,
        reason=ending.reason if ending else None,
        detail=cause_of(state, ending) if ending else failed.failure.message if failed and wakes_at else "",
        branch=state.branch.name,
        head=state.branch.revision.head if state.branch.revision else None,
        worktree=state.branch.worktree,
        report=state.report,
        pr=state.branch.pr.url if state.branch.pr else None,
        resume_at=(ending.resume_at if is_due(state, math.inf) else None) if ending else wakes_at,
        file=issue.path,
        step=step_name(step) if step else None,
        executor=state.agent.executor if state.agent and isinstance(step, Call) else None,
        iteration=state.iteration,
        tokens=state.totals.usage.tokens,
        cost_usd=round(state.totals.usage.cost_usd, 6),
        labels=issue.labels,
        submitted_at=state.submission.at,
        updated_at=state.updated_at,
        fleet=state.job.fleet,
        worker=state.worker,
        imported_from=state.job.imported_from,
        criteria=_criteria(state),
        open_findings=_open_findings(state) if ending and ending.state not in CLOSED else (),
        questions=tuple(map(_question, open_questions(state)))
        if ending and ending.reason == QUESTIONS
        else (),
    )


def _open_findings(state: State) -> tuple[str, ...]:
    return tuple(found.in_short for found in agent_findings(state) if found.is_open)


def _criteria(state: State) -> tuple[CriterionSummary, ...]:
    return tuple(
        CriterionSummary(
            one.criterion.id,
            one.criterion.text,
            one.criterion.source,
            one.judged.status if one.judged else None,
            one.proof.kind if one.proof else None,
        )
        for one in criterion_statuses(state)
    )
