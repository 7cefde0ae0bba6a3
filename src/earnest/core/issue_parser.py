"""Reads criteria, non-goals and dependencies from an issue's Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import count, groupby
from typing import TYPE_CHECKING

from earnest.core.issue import Comment, Criterion, Issue
from earnest.core.issue_outline import Statement, Topic, statements_of, topic_of
from earnest.errors import EarnestError
from earnest.text.markdown import blocks_of
from earnest.text.terminal import printable

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

MAX_BYTES = 1_000_000

_COMMENT_START = re.compile(r"<!--(?!-?>)")
_ID = r"(?P<id>[A-Za-z]{1,5}-?\d{1,4}(?:\.\d+)*[a-z]?)"
_ID_FORMS = (
    re.compile(rf"(\*\*|__){_ID}(?:[:.]\1|\1\s*[:.–—-]|\1(?=\s+[^a-z\s]))\s*(?P<text>.+)"),
    re.compile(rf"(\*\*|__){_ID}:\s*(?P<title>.+?)\1(?P<text>.*)"),
    re.compile(rf"(\*\*|__)?(?=(?i:AC)-?\d){_ID}(?(1)\1)(?:[:.)]|\s+[–—-])?\s+(?P<text>.+)"),
    re.compile(rf"{_ID}:\s+(?P<text>.+)"),
)
_PLACEHOLDER = re.compile(r"[\W_]*(no response|none|n/a|tbd|todo)?[\W_]*", re.IGNORECASE)
_STRUCK_OUT = re.compile(r"(\S*\d\W*)?~~[^~]+~~\W*(\(.*\))?")
# What issue forms make a reporter tick: "I have searched the existing issues".
_PLEDGE = re.compile(r"I(['’](ve|m)| (have|am|agree|confirm|understand|read|searched|checked))\b")

_DEPENDS = re.compile(r"[^\w~]*(?:depends[ -](?:up)?on|blocked[ -]by)\b", re.IGNORECASE)
_REFERENCE = re.compile(
    r"(?:[\s,;:&+/]|\b(?:and|issues?)\b|\([^()]*\))*(?:#(?P<number>\d{1,18})\b|[\w./-]+#\d+|https?://[^\s,;]+)",
    re.IGNORECASE,
)
_DEPENDENCY_LABEL = re.compile(r"(?:depends[ _-]on|blocked[ _-]by)[ /:#-]+(\d{1,18})", re.IGNORECASE)


def parse_issue(
    id: str,
    text: str,
    title: str | None = None,
    *,
    path: str | None = None,
    url: str | None = None,
    labels: Sequence[str] = (),
    comments: Sequence[Comment] = (),
) -> Issue:
    """Without a `title`, it is the first heading, else the first line, else the id."""
    refuse_oversize(len(text.encode(errors="replace")), path or f"Issue {id}")
    body = without_comments(printable(text.removeprefix("\ufeff"))).strip("\n").rstrip()
    blocks = blocks_of(body.replace("\u00a0", " "))  # Pasted text brings no-break spaces.
    heading = None if title else _title_heading(blocks)
    if heading:
        title = heading.children[0].content
    statements = statements_of([block for block in blocks if block is not heading])
    title = title or next((statement.text[:100] for statement in statements if statement.text), id)
    labelled = [found[1] for label in labels if (found := _DEPENDENCY_LABEL.fullmatch(label.strip()))]
    numbers = [*_dependencies(blocks, statements, url), *labelled]
    return Issue(
        id=id,
        title=" ".join(printable(title).split()),
        body=body,
        path=path,
        url=url,
        labels=tuple(labels),
        criteria=_numbered(_criteria(statements)),
        non_goals=tuple(statement.text for statement in _under("non_goals", statements)),
        depends_on=tuple(dict.fromkeys(str(int(number)) for number in numbers)),
        comments=tuple(comments),
    )


def refuse_oversize(size: int, name: str) -> None:
    if size > MAX_BYTES:
        raise EarnestError(
            f"{name} is too large: {size:,} bytes, and the limit is 1 MB.",
            "Move logs and data into files, and name those in the issue.",
        )


def without_comments(text: str) -> str:
    """The text less the HTML comments that a reader does not see. Code is left as it is."""
    kept, position = [], 0
    for comment in _comments(text):
        kept.append(text[position : comment.start])
        position = comment.stop
    return "".join([*kept, text[position:]])


def hidden_comments(text: str) -> list[str]:
    """What stands between `<!--` and `-->` outside code, stripped."""
    return [text[comment].removeprefix("<!--").removesuffix("-->").strip() for comment in _comments(text)]


def _comments(text: str) -> Iterator[slice]:
    if not _COMMENT_START.search(text):
        return
    # The tree has no columns, so each opening carries its own offset through the parser.
    tagged = _COMMENT_START.sub(lambda found: f"<!--{found.start()}:", text)
    html = (node for block in blocks_of(tagged) for node in block.walk() if node.type.startswith("html_"))
    position = 0
    for start in sorted(int(at) for node in html for at in re.findall(r"<!--(\d+):", node.content)):
        if start >= position:
            end = text.find("-->", start)
            position = len(text) if end < 0 else end + len("-->")
            yield slice(start, position)


def _title_heading(blocks: list[SyntaxTreeNode]) -> SyntaxTreeNode | None:
    """The first heading, unless that opens a section such as the criteria."""
    headings = [block for block in blocks if block.type == "heading"]
    if not headings:
        return None
    first, text = headings[0], headings[0].children[0].content
    is_sentence = first.tag == "h1" and len(re.findall(r"\w+", text)) > 3
    return first if is_sentence or topic_of(text) in (None, "other") else None


def _under(topic: Topic, statements: list[Statement]) -> list[Statement]:
    """A section's list items. Its prose counts only when it has an id, or the section has no list."""
    found: list[Statement] = []
    stated = (each for each in statements if each.topic == topic and not _says_nothing(each))
    for _, group in groupby(stated, key=lambda each: each.section):
        section = list(group)
        found += [each for each in section if each.form != "prose" or _has_ac_id(each)] or section
    return found


def _says_nothing(statement: Statement) -> bool:
    text = statement.text.replace("*", "")
    is_dependency = (lead := _DEPENDS.match(text)) and _REFERENCE.match(text, lead.end())
    return bool(is_dependency or _STRUCK_OUT.fullmatch(text) or _PLACEHOLDER.fullmatch(text.strip("_ .")))


def _has_ac_id(statement: Statement) -> bool:
    return _criterion(statement.text).id.startswith("AC")


def _criteria(statements: list[Statement]) -> list[Criterion]:
    headed = set(_under("criteria", statements))
    loose = [each for each in statements if each.topic == "other" and not _says_nothing(each)]
    boxes = [each for each in loose if each.form == "checkbox"]
    named = {*filter(_has_ac_id, loose), *(box for box in boxes if _criterion(box.text).id)}
    bare = {box for box in boxes if not (box.ticked and _PLEDGE.match(box.text))}
    chosen = headed | named if headed else named | bare
    return [_criterion(each.text) for each in statements if each in chosen]


def _criterion(text: str) -> Criterion:
    """The id is empty where the text has none."""
    for form in _ID_FORMS:
        if found := form.fullmatch(text):
            return Criterion(found["id"].upper(), found.groupdict().get("title", "") + found["text"])
    return Criterion("", text)


def _numbered(criteria: list[Criterion]) -> tuple[Criterion, ...]:
    """A missing or repeated id is replaced with the next free one, so that no criterion is lost."""
    stated = {criterion.id for criterion in criteria}
    free = (name for number in count(1) if (name := f"AC-{number}") not in stated)
    by_id: dict[str, Criterion] = {}
    for criterion in criteria:
        if by_id.get(criterion.id) != criterion:
            name = criterion.id if criterion.id and criterion.id not in by_id else next(free)
            by_id[name] = Criterion(name, criterion.text)
    return tuple(by_id.values())


def _dependencies(
    blocks: list[SyntaxTreeNode], statements: list[Statement], url: str | None
) -> Iterator[str]:
    inlines = (node for block in blocks for node in block.walk() if node.type == "inline")
    for line in (line for inline in inlines for line in _visible_text(inline).split("\n")):
        if lead := _DEPENDS.match(line):
            yield from _leading_numbers(line[lead.end() :], url)
    for statement in statements:
        if statement.topic == "dependencies":
            yield from _leading_numbers(statement.text.lstrip("[*_"), url)


def _visible_text(inline: SyntaxTreeNode) -> str:
    """Without styling, and with a stand-in for each piece of code."""
    shown = {"softbreak": "\n", "hardbreak": "\n", "code_inline": "code"}
    return "".join(
        node.content if node.type == "text" else shown.get(node.type, "") for node in inline.walk()
    )


def _leading_numbers(text: str, url: str | None) -> Iterator[str]:
    """The issues that the text starts by listing, passing over those of other repositories."""
    if url:
        text = text.replace(url.rpartition("/")[0] + "/", "#")
    position = 0
    while found := _REFERENCE.match(text, position):
        position = found.end()
        if found["number"]:
            yield found["number"]
