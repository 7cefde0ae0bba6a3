"""Earnest's comments on issues and pull requests."""

from collections.abc import Sequence

from earnest.core.endings import DELIVERED
from earnest.core.events import Requested
from earnest.core.inert import code_span, inert, inert_block
from earnest.core.results import Work
from earnest.core.state import State
from earnest.core.steps import Ending
from earnest.core.tending import Tell

_OCCASIONS = {
    "ci": "the failed CI run",
    "feedback": "the review comments",
    "conflict": "the conflict with the base",
}


def plan_comment(state: State) -> str:
    assert state.plan
    parts = ["## Plan", inert_block(state.plan.plan)]
    if not state.job.issue.criteria:
        parts.append("The issue states no acceptance criteria, so the change will be judged by these:")
        parts.append("\n".join(f"- **{inert(c.id)}** {inert(c.text)}" for c in state.criteria))
    return "\n\n".join([*parts, "_Written by an agent, posted by Earnest._"])


def reply_comment(state: State, ending: Ending, requests: Sequence[Requested]) -> str:
    occasion = " and ".join(dict.fromkeys(_OCCASIONS[request.kind] for request in requests))
    if ending.state not in DELIVERED:
        outcome = f"Earnest could not settle {occasion}, and pushed nothing. This needs a person."
    elif state.at.head == state.remote_head:
        outcome = f"Earnest looked at {occasion}, and changed nothing."
    else:
        outcome = f"Earnest worked on {occasion}, checked the result and pushed {code_span(state.at.head)}."
    last = state.progress.fixes[-1].result if state.progress.fixes else None
    said = f"The coder says: {inert(last.summary)}" if isinstance(last, Work) and last.summary else ""
    return "\n\n".join(filter(None, [outcome, said, _standing(ending)]))


def stop_comment(state: State, ending: Ending) -> str:
    issue = state.job.issue.id
    # What a program printed as it failed describes the user's machine, and stays there.
    standing = _standing(ending if ending.state == "blocked" else Ending(ending.state, ending.reason))
    return (
        f"Earnest has stopped work on this issue, and needs a person.\n\n{standing}\n\n"
        f"Where Earnest runs, `earnest status {issue}` says what to do next. "
        "A change to the issue's text also has it tried again, while it has the label."
    )


def limit_comment(state: State, ending: Ending, tell: Tell) -> str:
    run = f"`earnest run {state.job.issue.id}`"
    if tell.why == "spend":
        reached, way_on = inert(ending.detail), f"{run} with a higher limit goes on."
    else:
        reached, way_on = f"It has had its limit of rounds, {state.rounds}.", f"{run} allows as many again."
    return f"Earnest has stopped work on this pull request, and needs a person. {reached} {way_on}"


def refusal_comment(label: str) -> str:
    return (
        "Earnest does not work from this text: someone without write access put the label "
        f"{code_span(label)} on, or may have edited the issue since. "
        "To vouch for it, take the label off and put it back."
    )


def _standing(ending: Ending) -> str:
    reason = f" ({code_span(ending.reason)})" if ending.reason else ""
    return f"State: {code_span(ending.state)}{reason}. {inert(ending.detail)}".strip()
