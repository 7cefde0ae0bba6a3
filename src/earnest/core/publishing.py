"""What an issue's ending sends to the remote, the pull request and the tracker."""

from typing import Literal

from earnest.core import gate
from earnest.core.events import Requested
from earnest.core.record import Record
from earnest.core.state import State
from earnest.core.steps import Finish
from earnest.core.summary import DELIVERED, WAITS_FOR_PERSON

PullAction = Literal["deliver", "update", "withdraw"]
"""deliver: push, and open or update it. update: show the new ending, and push nothing.
withdraw: as update, but without the ending's detail, and a failure to do so is only a warning."""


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
    if ending.reason in WAITS_FOR_PERSON:
        return Publication(pull="withdraw" if branch.pr and branch.pr_outdated else None, ask_on_issue=True)
    # A failure or a halt is not final, so it only corrects a pull request that is out of date.
    if ending.state in ("failed", "halted") and not gate.ends_at(state, ending):
        return Publication(pull="withdraw" if branch.pr and branch.pr_outdated else None)
    asked = tuple(request for request in state.requests.pending if request.kind != "pushed")
    return Publication(
        unless_closed=branch.pr is not None or state.submission.unattended,
        pull=_pull_action(state, step),
        post_report=gate.posts_report(state),
        reply_to=asked if branch.pr else (),
    )


def _pull_action(state: State, step: Finish) -> PullAction | None:
    if step.ending.state in DELIVERED:
        return "deliver" if state.job.pushes else None
    is_stale = state.branch.pr_outdated or gate.overrules_pull_request(state)
    return "update" if state.branch.pr and is_stale and step.ending.state in ("blocked", "halted") else None
