"""Interprets a comment or review from someone with write access: an answer, an approval or a request."""

import re
from collections.abc import Iterator

from earnest.core.conversation import comment_of
from earnest.core.events import Answered, Approved, Requested, SteeringEvent
from earnest.core.issue import Comment
from earnest.core.issue_parser import states_criteria
from earnest.core.record import digest
from earnest.core.state import State
from earnest.core.waits import is_plan_shown, open_questions
from earnest.text.html_comments import without_comments

# In backticks the command counts only on a line of its own. Within a sentence it is only mentioned.
_APPROVE = re.compile(
    r"(?P<code>^ {0,3}(?P<fence>```|~~~)(?s:.*?)(?:^ {0,3}(?P=fence)|\Z))"
    r"|^ {0,3}(?:/earnest[ \t]+approve[.!]?|`/earnest[ \t]+approve`[.!]?[ \t]*$)(?:\s+|$)",
    re.IGNORECASE | re.MULTILINE,
)
_QUOTED = re.compile(r"^ {0,3}>.*$", re.MULTILINE)
_TICKED = re.compile(r"\[[xX]\]")
_ACCEPT_RECOMMENDED = "Go with the recommended answers."


def was_recorded(state: State, comment_id: str) -> bool:
    return bool(_keys_of(state, comment_id))


def was_reworded(state: State, comment_id: str, text: str) -> bool:
    """Whether the comment was edited since it was recorded. False for release 0.1, which kept only ids."""
    keys = _keys_of(state, comment_id)
    return bool(keys) and keys[-1] != comment_id and not keys[-1].endswith(_wording(text))


def events_of_comment(
    state: State, comment_id: str, comment: Comment, place: str = ""
) -> Iterator[SteeringEvent]:
    """A comment's events. A reply to open questions is an answer; other text and criteria are requests.

    An edited comment was written for an earlier plan, so it neither answers nor approves this one. `place` is
    the file and line that the comment is on.
    """
    version = len(_keys_of(state, comment_id))
    key = f"{comment_id}@{version}-{_wording(comment.text)}"
    text, approves = _without_approval(comment.text)
    text = f"{text} (on {place})" if text and place else text
    is_answer = not version and bool(open_questions(state)) and is_plan_shown(state)
    is_request = states_criteria(text) if is_answer else bool(text)
    # Only the comment's last event marks it as handled, so that a kill between its events loses none.
    reply_key = f"reply-{key}" if is_request else key
    if is_answer and (text or approves):
        yield Answered(reply_key, text or _ACCEPT_RECOMMENDED, comment.author)
    elif approves and not version:
        yield Approved(reply_key, comment.author)
    if is_request:
        yield Requested(key, "feedback", text, comment.author, is_criterion=True)


def _keys_of(state: State, comment_id: str) -> list[str]:
    return [key for key in state.request_keys if comment_of(key) == comment_id]


def _wording(text: str) -> str:
    """The text to compare for edits. It ignores ticked boxes, since ticking one asks for nothing new."""
    return digest(_TICKED.sub("[ ]", without_comments(text)).split())


def _without_approval(comment: str) -> tuple[str, bool]:
    """The comment without the approve command, and whether it had one.

    An approval's quotations are dropped.
    """
    visible = without_comments(comment).replace("\r\n", "\n")
    rest = _APPROVE.sub(lambda found: found["code"] or "", visible)
    approves = rest != visible
    return "" if approves and not _QUOTED.sub("", rest).strip() else rest.strip(), approves
