"""Reads new comments on an issue and its pull request, from people with write access."""

from earnest.core.comment_events import events_of_comment, was_recorded, was_reworded
from earnest.core.events import SteeringEvent
from earnest.core.issue import Comment
from earnest.core.issue_parser import states_criteria
from earnest.core.state import State
from earnest.engine.context import RunContext
from earnest.forges.forge import Feedback
from earnest.reports.plan_comment import plan_edit
from earnest.system.redaction import redact


async def new_comment_events(context: RunContext, state: State) -> list[SteeringEvent]:
    """The events for new comments on the issue, then for those on its pull request."""
    events = await events_on_issue(context, state)
    if state.branch.pr:
        events += events_on_pull(state, await (await context.forge()).feedback(state.branch.pr.number))
    return events


async def events_on_issue(context: RunContext, state: State) -> list[SteeringEvent]:
    issue, posted = state.job.issue, state.conversation.posted
    if not state.job.steerable:
        return []
    background = state.conversation.background.copy()

    def is_new(id: str, comment: Comment) -> bool:
        if was_recorded(state, _on_issue(id)):
            return was_reworded(state, _on_issue(id), comment.text)
        stored = Comment(comment.author, redact(comment.text))  # The journal keeps text redacted.
        background[stored] -= 1
        return background[stored] < 0 and not _gave_criteria(state, stored)

    found = await context.trackers.of(issue).discussion(issue.id, posted.comment if posted else None, is_new)
    edit = plan_edit(state, found.own) if found.own is not None else None
    events = [
        event
        for id, each in found.comments.items()
        for event in events_of_comment(state, _on_issue(id), each)
    ]
    return [edit, *events] if edit else events


def events_on_pull(state: State, feedback: list[Feedback]) -> list[SteeringEvent]:
    return [
        event
        for each in feedback
        if not was_recorded(state, each.id) or was_reworded(state, each.id, each.text)
        for event in events_of_comment(state, each.id, Comment(each.author, each.text), _place(each))
    ]


def _on_issue(comment_id: str) -> str:
    """Prefixes an issue comment's id, since a comment on the pull request may have the same one."""
    return f"issue-comment-{comment_id}"


def _gave_criteria(state: State, comment: Comment) -> bool:
    """Whether the comment's criteria were read with the issue, so that it need not become a request too."""
    issue = state.job.issue
    has_any = any(criterion.source == "comment" for criterion in issue.criteria)
    return has_any and comment in issue.comments and states_criteria(comment.text)


def _place(feedback: Feedback) -> str:
    line = f", line {feedback.line}" if feedback.line else ""
    return f"{feedback.path}{line}" if feedback.path else ""
