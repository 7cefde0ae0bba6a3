"""Reads what writers have said on an issue and its pull request since Earnest last looked."""

import re
from collections.abc import Iterator

from earnest.core.events import Answered, Approved, Requested, Word
from earnest.core.issue import Comment
from earnest.core.issue_parser import states_criteria
from earnest.core.state import State
from earnest.core.waits import is_plan_shown, open_questions
from earnest.engine.context import RunContext
from earnest.forges.forge import Feedback
from earnest.reports.plan_comment import plan_edit
from earnest.system.redaction import redact
from earnest.text.html_comments import without_comments

_APPROVE = re.compile(r"^ {0,3}`?/earnest[ \t]+approve`?[.!]?(?:\s+|$)", re.IGNORECASE | re.MULTILINE)
_QUOTED = re.compile(r"^ {0,3}>.*$", re.MULTILINE)
_ACCEPT_RECOMMENDED = "Go with the recommended answers."


async def new_words(context: RunContext, state: State) -> list[Word]:
    """Of the issue, then of its pull request."""
    words = await words_on_issue(context, state)
    if state.branch.pr:
        words += words_on_pull(state, await (await context.forge()).feedback(state.branch.pr.number))
    return words


async def words_on_issue(context: RunContext, state: State) -> list[Word]:
    issue, posted, handled = state.job.issue, state.conversation.posted, set(state.request_keys)
    if not state.job.steerable:
        return []
    background = state.conversation.background.copy()

    def is_new(id: str, comment: Comment) -> bool:
        stored = Comment(comment.author, redact(comment.text))  # The journal keeps text redacted.
        background[stored] -= 1
        return background[stored] < 0 and _key(id) not in handled and not _gave_criteria(state, stored)

    found = await context.trackers.of(issue).discussion(issue.id, posted.comment if posted else None, is_new)
    edit = plan_edit(state, found.own) if found.own is not None else None
    words = [word for id, comment in found.comments.items() for word in _words(state, _key(id), comment)]
    return [edit, *words] if edit else words


def words_on_pull(state: State, feedback: list[Feedback]) -> list[Word]:
    handled = set(state.request_keys)
    return [word for each in feedback if each.id not in handled for word in _of_feedback(state, each)]


def _key(comment_id: str) -> str:
    return f"issue-comment-{comment_id}"


def _gave_criteria(state: State, comment: Comment) -> bool:
    """Its criteria were read with the issue, so it need not become one more."""
    issue = state.job.issue
    has_any = any(criterion.source == "comment" for criterion in issue.criteria)
    return has_any and comment in issue.comments and states_criteria(comment.text)


def _of_feedback(state: State, feedback: Feedback) -> Iterator[Word]:
    line = f", line {feedback.line}" if feedback.line else ""
    place = f" (on {feedback.path}{line})" if feedback.path else ""
    return _words(state, feedback.id, Comment(feedback.author, f"{feedback.text}{place}"))


def _words(state: State, key: str, comment: Comment) -> Iterator[Word]:
    """A reply to open questions is an answer. Any other comment, and any list of criteria, is a request."""
    text, approvals = _APPROVE.subn("", without_comments(comment.text).replace("\r\n", "\n"))
    text = text.strip() if not approvals or _QUOTED.sub("", text).strip() else ""
    if open_questions(state) and is_plan_shown(state):
        if text or approvals:
            yield Answered(key, text or _ACCEPT_RECOMMENDED, comment.author)
        if not states_criteria(text):
            return
    elif approvals:
        yield Approved(key, comment.author)
    if text:
        yield Requested(key, "feedback", text, comment.author, is_criterion=True)
