"""What an issue's ending sends to the remote, the pull request and the tracker."""

from typing import Literal, get_args

from earnest.core import gate
from earnest.core.events import Requested
from earnest.core.record import Record
from earnest.core.state import State
from earnest.core.steps import Ending, Finish
from earnest.core.summary import DELIVERED, WAITS_FOR_PERSON
from earnest.errors import FailureKind

PullAction = Literal["deliver", "update", "withdraw"]
"""deliver: push, and open or update it. update: show the new ending, and push nothing.
withdraw: as update, but a failure to do so is only a warning."""

_QUOTING_A_PROGRAM = frozenset(
    {*get_args(FailureKind), "BILLING", "LOOP_FAILED", "NO_VERDICT", "TURN_CAP", "USAGE_LIMIT"}
)


class Publication(Record, frozen=True):
    """The outside effects of one ending. The default has none."""

    unless_closed: bool = False
    """First ask whether a person has closed the pull request or the issue, and if so send nothing."""
    pull: PullAction | None = None
    post_report: bool = False
    """Put the report on the issue."""
    ask_on_issue: bool = False
    """Put the planner's questions, or the request for approval, on the issue."""
    reply_to: tuple[Requested, ...] = ()
    """The requests that get a reply on the pull request."""


def publication(state: State, step: Finish) -> Publication:
    ending, branch = step.ending, state.branch
    if step.repeat or not state.job.issue.uses_remote or state.submission.blocked_by:
        return Publication()
    correction: PullAction | None = "withdraw" if may_have_pull(state) and branch.pr_outdated else None
    if ending.reason in WAITS_FOR_PERSON:
        return Publication(pull=correction, ask_on_issue=True)
    # A failure or a halt is not final, so it only corrects a pull request that is out of date.
    if ending.state in ("failed", "halted") and not gate.ends_at(state, ending):
        return Publication(pull=correction)
    asked = tuple(request for request in state.requests.pending if request.kind != "pushed")
    pull = _pull_action(state, step)
    return Publication(
        unless_closed=bool(pull or branch.pr or state.submission.unattended),
        pull=pull,
        post_report=gate.posts_report(state),
        reply_to=asked if branch.pr else (),
    )


def _pull_action(state: State, step: Finish) -> PullAction | None:
    if step.ending.state in DELIVERED:
        return "deliver" if state.job.pushes else None
    is_stale = state.branch.pr_outdated or gate.overrules_pull_request(state)
    return (
        "update" if may_have_pull(state) and is_stale and step.ending.state in ("blocked", "halted") else None
    )


def may_have_pull(state: State) -> bool:
    """Whether a pull request may exist. A run can be killed between opening one and recording it."""
    return state.branch.pr is not None or state.branch.published


def public_ending(ending: Ending) -> Ending:
    """The ending without a failed program's output, which may describe the user's machine."""
    if ending.reason not in _QUOTING_A_PROGRAM:
        return ending
    return Ending(ending.state, ending.reason, gate.STOPPED_SHORT if ending.state in DELIVERED else "")


def chosen_base(state: State, shown: str | None) -> str | None:
    """The base that a person has pointed the pull request at. In a stack, the parents decide."""
    job, pull = state.job, state.branch.pr
    return shown if pull and job.pushes and not job.stack and shown not in (job.base, pull.base) else None
