"""What a person can do about an issue from its page."""

from typing import Literal

from earnest.core.summary import ACTIVE, AWAITING_APPROVAL, CLOSED, Summary
from earnest.reports.advice import local_time, next_action

Action = Literal["answer", "approve", "revise", "resume", "abort"]
"""Each is the name of the command that carries it out."""

_BLOCKED_FROM_OUTSIDE = ("DEPENDENCY", "CONFLICT")
_OVER_BUDGET = ("TOKEN_BUDGET", "COST_BUDGET")


def actions_for(summary: Summary) -> tuple[Action, ...]:
    """The ones that can move the issue on. The commands decide for themselves what they accept."""
    if summary.imported_from or summary.state in CLOSED:
        return ()
    if summary.state in ACTIVE:
        return ("abort",)
    if summary.questions:
        return ("answer",)
    if summary.reason == AWAITING_APPROVAL:
        return ("approve", "revise")
    if summary.state in ("interrupted", "halted", "failed") or summary.reason in _BLOCKED_FROM_OUTSIDE:
        # `resume` keeps the old budget, so it would only halt again.
        return () if summary.reason in _OVER_BUDGET else ("resume",)
    return ("revise",)


def next_by_command(summary: Summary) -> str:
    return next_action(summary, shows_report=True)


def next_on_page(summary: Summary) -> str:
    """For a reader who has the page's controls, and so needs no command where a control does the same."""
    match actions_for(summary), summary.state:
        case ("answer",), _:
            return "Answer the planner."
        case ("approve", "revise"), _:
            return "Read the plan, then approve or correct it."
        case ("revise",), "blocked":
            return "Request a revision that says how to go on."
        case ("revise",), "needs_review":
            return "Check this yourself, then merge or request a revision."
        case ("resume",), "halted" if summary.resume_at:
            return f"Resume it from {local_time(summary.resume_at)}."
    return next_by_command(summary).replace(f"`earnest resume {summary.id}`", "Resume")
