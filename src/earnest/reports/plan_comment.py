"""The plan's comment on the issue, and how to read it back after a person has edited it."""

import html
import re

from earnest.core.events import PlanEdited
from earnest.core.issue import Criterion
from earnest.core.record import digest
from earnest.core.state import State
from earnest.system.public_text import publishable
from earnest.text.html_comments import without_comments
from earnest.text.markdown_escaping import escape_block, escape_inline

_HEADING = "## Plan"
_CRITERIA = "The change will be judged by these:"
_NONE_STATED = "The issue states no acceptance criteria."
_FOOTER = "_Written by an agent, posted by Earnest. If a maintainer edits this comment, that is the plan._"
_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+(?:\*\*[^*]+\*\*:?\s+)?(\S.*)")


def plan_comment(state: State) -> str:
    assert state.plan
    # After an edit, unknown items below `_CRITERIA` count as a person's requests, so the planner's text must
    # not contain that line.
    parts = [_HEADING, escape_block(state.plan.plan).replace(_CRITERIA, _CRITERIA.removesuffix(":"))]
    if (issue := state.job.issue).takes_proposals:
        lead = _CRITERIA if issue.criteria else f"{_NONE_STATED} {_CRITERIA}"
        parts += [lead, "\n".join(map(_line, state.own_criteria))]
    return "\n\n".join([*parts, _FOOTER])


def _line(criterion: Criterion) -> str:
    return f"- **{escape_inline(criterion.id)}** {escape_inline(criterion.text)}"


def text_digest(comment: str) -> str:
    """A digest of the comment without its hidden marker and white space, which forges and editors change."""
    return digest(without_comments(comment).split())


def plan_edit(state: State, comment: str) -> PlanEdited | None:
    """The event for a person's edit of the plan's comment. None if it is unchanged, or has no plan left."""
    posted, seen = state.conversation.posted, text_digest(comment)
    if posted is None or seen in (posted.digest, _digest_of_update(state)):
        return None
    text = (
        without_comments(comment).replace("\r\n", "\n").replace(_FOOTER, "").replace(_NONE_STATED, "").strip()
    )
    plan, _, listed = text.removeprefix(f"{_HEADING}\n").partition(_CRITERIA)
    own = {_words(publishable(_line(criterion))): criterion.id for criterion in posted.criteria}
    asked = {request.criterion.text for request in state.conversation.requests}
    kept, added, rest = [], [], []
    for line in listed.splitlines():
        if _words(line) in own:
            kept.append(own[_words(line)])
        elif item := _ITEM.fullmatch(line):
            added.append(_unescaped(item[1]))
        else:
            rest.append(line)
    plan = _unescaped("\n".join([plan, *rest]))
    # The count makes the key new even when an edit is undone and made again.
    key = f"plan-{len(state.request_keys)}-{seen}"
    new = tuple(each for each in added if each not in asked)
    return PlanEdited(key, seen, plan, tuple(kept), new) if plan else None


def _digest_of_update(state: State) -> str | None:
    """The digest of a plan that is due to be posted. A step that was cut may have posted it already."""
    is_due = state.plan is not None and not state.progress.plan_posted
    return text_digest(publishable(plan_comment(state))) if is_due else None


def _words(line: str) -> tuple[str, ...]:
    return tuple(line.split())


def _unescaped(text: str) -> str:
    """Undoes the escaping of `escape_block`, so that code in the plan reads as it was written."""
    return html.unescape(text.replace("\u200b", "")).strip()
