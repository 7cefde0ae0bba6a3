"""Earnest's comments on issues and pull requests."""

from collections.abc import Sequence

from earnest.core.agent_results import Work
from earnest.core.events import Requested
from earnest.core.state import State
from earnest.core.steps import Ending
from earnest.core.summary import DELIVERED
from earnest.text.markdown_escaping import code_span, escape_block, escape_inline

_OCCASIONS = {
    "ci": "the failed CI run",
    "feedback": "the review comments",
    "conflict": "the conflict with the base",
}


def plan_comment(state: State) -> str:
    assert state.plan
    parts = ["## Plan", escape_block(state.plan.plan)]
    if (issue := state.job.issue).takes_proposals:
        lead = "The change" if issue.criteria else "The issue states no acceptance criteria, so the change"
        parts.append(f"{lead} will be judged by these:")
        parts.append(
            "\n".join(f"- **{escape_inline(c.id)}** {escape_inline(c.text)}" for c in state.criteria)
        )
    return "\n\n".join([*parts, "_Written by an agent, posted by Earnest._"])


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
    return "\n\n".join(filter(None, [outcome, said, state_line(ending)]))


def state_line(ending: Ending) -> str:
    reason = f" ({code_span(ending.reason)})" if ending.reason else ""
    return f"State: {code_span(ending.state)}{reason}. {escape_inline(ending.detail)}".strip()
