"""Reads criteria, non-goals and dependencies from an issue's Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from msgspec.structs import replace

from earnest.core.issue import Comment, Criterion, Issue, extended
from earnest.core.issue_boxes import looks_like_form
from earnest.core.issue_criteria import criteria_and_candidates, criterion_of, statements_under
from earnest.core.issue_dependencies import MAY_STATE_ONE, dependencies_of
from earnest.core.issue_headings import topic_of
from earnest.core.issue_outline import statements_of
from earnest.errors import EarnestError
from earnest.text.html_comments import without_comments
from earnest.text.markdown import TooComplexError, checked_blocks_of
from earnest.text.terminal import one_line, printable

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

MAX_BYTES = 1_000_000
MAX_CRITERIA = 500


class IssueOverLimitError(EarnestError):
    """An issue has more criteria or structure than the parser takes."""

    def __init__(self, cause: str, fix: str, text: str) -> None:
        super().__init__(cause, fix)
        self._text = text

    def is_about(self, issue: Issue) -> bool:
        """Whether the refused text is the one that this issue was read from."""
        return _visible(self._text, checked=False) == issue.body


def parse_issue(
    id: str,
    text: str,
    title: str | None = None,
    *,
    path: str | None = None,
    url: str | None = None,
    labels: Sequence[str] = (),
    comments: Sequence[Comment] = (),
    by_writers: Sequence[Comment] = (),
) -> Issue:
    """Parses an issue. Without a `title`, uses the first heading, else the first line, else the id.

    `by_writers` are the comments that may add criteria.
    """
    name = path or f"Issue {id}"
    refuse_oversize(len(text.encode(errors="replace")), name)
    with _refusing_complex(name, text):
        body = _visible(text, checked=True)
        blocks = checked_blocks_of(_with_plain_spaces(body), inline=MAY_STATE_ONE)
        heading = None if title else _title_heading(blocks)
        statements = statements_of([block for block in blocks if block is not heading])
    if heading:
        title = heading.children[0].content
    title = title or next((statement.text[:100] for statement in statements if statement.text), id)
    criteria, candidates = criteria_and_candidates(statements, looks_like_form(_after_title(body)))
    for comment in by_writers:
        with _refusing_complex(f"A comment by {comment.author} on issue {id}", text):
            criteria = extended(criteria, _criteria_in_comment(comment.text))
    if (stated := len(criteria) + len(candidates)) > MAX_CRITERIA:
        raise IssueOverLimitError(
            f"{name} has {stated:,} criteria, and the limit is {MAX_CRITERIA}.",
            "Split it into several issues. For many changes of one kind, use `earnest queue`.",
            text,
        )
    return Issue(
        id=id,
        title=one_line(title),
        body=body,
        path=path,
        url=url,
        labels=tuple(labels),
        criteria=criteria,
        non_goals=tuple(statement.text for statement in statements_under("non_goals", statements)),
        depends_on=dependencies_of(blocks, statements, labels, url),
        comments=tuple(comments),
        candidates=candidates,
    )


def states_criteria(comment: str) -> bool:
    """Whether a comment has a criteria section. If it is too complex to parse, a heading is enough."""
    try:
        return bool(_criteria_in_comment(comment))
    except TooComplexError:
        return any(topic_of(line) == "criteria" for line in comment.splitlines())


def as_first_read(issue: Issue, stored: Issue, requests: Sequence[str] = ()) -> Issue:
    """While its text is the same, an issue keeps the criteria that it was stored with.

    A later release may parse the same text differently, and that must not reopen finished work. A comment
    that is already among the `requests` adds no criteria either.
    """
    if (issue.title, issue.body) != (stored.title, stored.body):
        return issue
    said = {each.text for each in issue.criteria if each.source == "comment"}
    kept = [each for each in stored.criteria if each.source != "comment" or each.text in said]
    seen = (*(comment.text for comment in stored.comments), *requests)
    known = {each.text for text in seen for each in _criteria_if_readable(text)}
    added = (each for each in issue.criteria if each.source == "comment" and each.text not in known)
    return replace(issue, criteria=extended(kept, added), candidates=stored.candidates)


def refuse_oversize(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise EarnestError(
            f"{name} is too large: {size:,} bytes, and the limit is 1 MB.",
            "Move logs and data into files, and name those in the issue.",
        )


def _visible(text: str, checked: bool) -> str:
    return without_comments(printable(text.removeprefix("\ufeff")), checked=checked).strip("\n").rstrip()


@contextmanager
def _refusing_complex(name: str, text: str) -> Iterator[None]:
    try:
        yield
    except TooComplexError as error:
        raise IssueOverLimitError(
            f"{name} cannot be read whole: it has {error}.",
            "Move logs and data into files, name those in the issue, and flatten deep lists.",
            text,
        ) from error


def _criteria_in_comment(text: str) -> list[Criterion]:
    """The comment's criteria section. Quotations and other task lists (often progress notes) are skipped."""
    blocks = checked_blocks_of(_with_plain_spaces(without_comments(printable(text))))
    statements = statements_of([block for block in blocks if block.type != "blockquote"])
    return [
        replace(criterion_of(each.text), source="comment")
        for each in statements_under("criteria", statements)
    ]


def _criteria_if_readable(text: str) -> list[Criterion]:
    try:
        return _criteria_in_comment(text)
    except TooComplexError:
        return []


def _with_plain_spaces(text: str) -> str:
    """Replaces the no-break spaces of pasted text and the wide spaces of East Asian keyboards."""
    return text.replace("\u00a0", " ").replace("\u3000", " ")


def _after_title(body: str) -> str:
    return body.partition("\n")[2].lstrip() if body.startswith("# ") else body


def _title_heading(blocks: list[SyntaxTreeNode]) -> SyntaxTreeNode | None:
    """The first heading, unless that opens a section such as the criteria."""
    headings = [block for block in blocks if block.type == "heading"]
    if not headings:
        return None
    first, text = headings[0], headings[0].children[0].content
    is_sentence = first.tag == "h1" and len(re.findall(r"\w+", text)) > 3
    return first if is_sentence or topic_of(text) in (None, "other") else None
