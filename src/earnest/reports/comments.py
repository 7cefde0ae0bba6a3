"""Earnest's comments on issues and pull requests."""

from collections.abc import Sequence

from earnest.core.agent_results import Work
from earnest.core.events import Requested
from earnest.core.publishing import public_ending
from earnest.core.state import State
from earnest.core.steps import Ending
from earnest.core.summary import DELIVERED, QUESTIONS
from earnest.core.waits import open_questions
from earnest.reports.issue.conversation import assumptions, question_list, unmet_requests
from earnest.reports.layout import paragraphs
from earnest.text.markdown_escaping import code_span, escape_inline

_OCCASIONS = {
    "ci": "the failed CI run",
    "feedback": "the requested changes",
    "conflict": "the conflict with the base",
}


def wait_comment(state: State, ending: Ending) -> str:
    issue = state.job.issue.id
    if ending.reason == QUESTIONS:
        parts = ["## Questions before any code is written", question_list(open_questions(state))]
        way_on = (
            f'Someone with write access can answer in a comment here, or with `earnest answer {issue} "..."`.'
        )
    else:
        revised = "revised " if state.conversation.plans > 1 else ""
        parts = [f"## The {revised}plan above waits for approval", assumptions(state, ending)]
        way_on = (
            f"Someone with write access can comment `/earnest approve`, or run `earnest approve {issue}`. "
            "To change the plan, edit its comment, or say in a comment what should be different."
        )
    return paragraphs(*parts, way_on)


def reply_comment(state: State, ending: Ending, requests: Sequence[Requested]) -> str:
    occasion = " and ".join(dict.fromkeys(_OCCASIONS[request.kind] for request in requests))
    if ending.state not in DELIVERED:
        outcome = f"Earnest could not settle {occasion}, and pushed nothing. This needs a person."
    elif state.at.head == state.branch.remote_head:
        outcome = f"Earnest looked at {occasion}, and changed nothing."
    else:
        outcome = f"Earnest worked on {occasion}, checked the result and pushed {code_span(state.at.head)}."
    last = state.progress.fixes[-1].result if state.progress.fixes else None
    said = f"The coder says: {escape_inline(last.summary)}" if isinstance(last, Work) and last.summary else ""
    return paragraphs(outcome, unmet_requests(state, ending), said, state_line(ending))


def state_line(ending: Ending) -> str:
    reason = f" ({code_span(ending.reason)})" if ending.reason else ""
    return f"State: {code_span(ending.state)}{reason}. {escape_inline(public_ending(ending).detail)}".strip()


def unchecked_body(state: State) -> str:
    """The body that replaces the report after a person has changed the branch or its base."""
    return (
        f"Fixes #{state.job.issue.id}\n\n## Not checked yet\n\n"
        "Someone has pushed to this branch, or rewritten its base, since Earnest judged it. "
        "It is a draft until the checks and the review have run again.\n"
    )
