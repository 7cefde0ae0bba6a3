"""Turns an issue's Markdown into a flat list of statements, each with the topic of its section."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import unescape
from textwrap import dedent
from typing import TYPE_CHECKING, Literal

from earnest.core.issue_headings import Topic, topic_of
from earnest.core.record import Record
from earnest.text.markdown import cells_of, checked_blocks_of

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

_LABEL_LEVEL = 7  # A bold line, or one that ends in a colon, ranks below every real heading.
_BOLD_LINE = re.compile(r"\W{0,4}(\*\*|__)[^*_]+\1\s*[:：]?")
_CRITERION_AS_HEADING = re.compile(r"[\s*_]*AC-?\d+\W+\w")
_CHECKBOX = re.compile(r"(\[[ xX]?\](?![(\[])|[☐☑☒])\s*")
_TYPED_BULLET = re.compile(r"[•◦▪‣·–]\s+|[・●]\s*|\d{1,2}[、．）]\s*|（\d{1,2}）\s*|[-*](?=\[[ xX]\])")
_HTML_PART = re.compile(
    r"<(h[1-6]|summary|li)\b[^<>]*>((?:(?!</?(?:h[1-6]|summary|li|[ou]l)\b).)*+)", re.DOTALL
)
_LISTS = ("bullet_list", "ordered_list")


@dataclass(frozen=True)
class Statement:
    """One list item, table row or paragraph of an issue."""

    text: str
    """Markdown source, without bullet and checkbox."""
    form: Literal["checkbox", "item", "prose"]
    ticked: bool = False
    topic: Topic = "other"
    section: int = 0
    """Statements under one heading and its subheadings share a number."""
    lead: str = ""
    """The nearest heading, label or question above it."""
    group: int = 0
    """Statements that follow one another with no heading or prose between them share a number."""


class _Heading(Record, frozen=True):
    text: str
    level: int


def statements_of(blocks: list[SyntaxTreeNode]) -> list[Statement]:
    statements: list[Statement] = []
    topic: Topic = "other"
    section = level = criteria_level = group = 0
    takes_labels, lead = False, ""
    for part in _parts(blocks):
        if isinstance(part, _Heading) or part.form == "prose":
            group += 1
            lead = part.text if isinstance(part, _Heading) or part.text.endswith(("?", "？")) else lead
        if isinstance(part, Statement):
            # "Notes" or "Details" below the criteria's heading must not hide a checkbox.
            is_criterion = criteria_level and topic == "other" and part.form == "checkbox"
            placed = replace(part, section=section, lead=lead, group=group)
            statements.append(replace(placed, topic="criteria" if is_criterion else topic))
            continue
        if _CRITERION_AS_HEADING.match(part.text):
            statements.append(Statement(part.text.strip(), "item", topic=topic, section=section))
            continue
        named = topic_of(part.text)
        if part.level <= criteria_level:
            criteria_level = 0
        if named == "criteria":
            criteria_level = criteria_level or part.level
        # Under a label, further labels are subheadings only if the first one came before any statement.
        if part.level == _LABEL_LEVEL and not (statements and statements[-1].section == section):
            takes_labels = True
        is_subheading = part.level > level or (part.level == _LABEL_LEVEL and takes_labels)
        if named or not is_subheading:
            topic, section, level, takes_labels = named or "other", section + 1, part.level, False
    return statements


def _parts(blocks: list[SyntaxTreeNode]) -> Iterator[_Heading | Statement]:
    under_heading = False
    for block in blocks:
        for part in _block_parts(block, under_heading):
            under_heading = isinstance(part, _Heading) and topic_of(part.text) not in (None, "other")
            yield part


def _block_parts(block: SyntaxTreeNode, under_heading: bool) -> Iterator[_Heading | Statement]:
    match block.type:
        case "heading":
            yield _Heading(block.children[0].content, int(block.tag[1]))
        case "paragraph":
            yield from _paragraph(block.children[0].content)
        case "bullet_list" | "ordered_list":
            for item in block.children:
                yield from _item(item)
        case "blockquote":
            yield from _parts(block.children)
        case "table":
            for row in cells_of(block)[1:]:
                yield _statement(": ".join(cell for cell in row if cell and not cell.isdigit()), "item")
        case "html_block":
            yield from _html(block.content)
        case "code_block" if under_heading:
            # A list that is indented by four spaces is code to Markdown, but not to its author.
            yield from _parts(
                [inner for inner in checked_blocks_of(dedent(block.content)) if inner.type in _LISTS]
            )


def _html(html: str) -> Iterator[_Heading | Statement]:
    """The headings and list items of an HTML block, as in text pasted from another tracker."""
    for tag, content in _HTML_PART.findall(html):
        text = unescape(re.sub("<[^<>]*>", "", content))
        if tag == "li":
            yield _statement(text, "item")
        else:
            yield _Heading(text, _LABEL_LEVEL if tag == "summary" else int(tag[1]))


def _paragraph(source: str) -> Iterator[_Heading | Statement]:
    """Splits a paragraph at its label lines: forges keep line breaks, so people omit the blank line."""
    lines: list[str] = []
    for line in source.split("\n"):
        label, colon, rest = line.partition(":" if ":" in line else "：")
        if _is_label(line.strip()):
            yield from _lines(lines)
            yield _Heading(line, _LABEL_LEVEL)
            lines = []
        elif colon and _opens_inline_section(label):
            yield from _lines(lines)
            yield _Heading(label, _LABEL_LEVEL)
            lines = [re.sub(r"^[*_]*\s+", "", rest)]
        else:
            lines.append(line)
    yield from _lines(lines)


def _opens_inline_section(label: str) -> bool:
    """Whether the text before a colon names a section, as in "Out of scope: taxes"."""
    is_short = len(label.split()) <= 4 and not re.search(r"\d", label)
    return is_short and topic_of(label) in ("criteria", "non_goals")


def _is_label(line: str) -> bool:
    if re.search(r"#\d|`", line) or len(line) > 80:
        return False
    is_bare_name = len(line.split()) <= 4 and not re.search("[:：]", line) and topic_of(line) is not None
    return is_bare_name or line.rstrip("*_ ").endswith((":", "：")) or bool(_BOLD_LINE.fullmatch(line))


def _lines(lines: list[str]) -> Iterator[_Heading | Statement]:
    if lines and lines[0][:1].isspace():
        blocks = checked_blocks_of(dedent("\n".join(lines)))
        if blocks and blocks[0].type in _LISTS:
            yield from _parts(blocks)
            return
    sentences: list[list[str]] = []
    for line in map(str.strip, lines):
        if sentences and (line[:1].islower() or line.startswith(("When ", "Then ", "And "))):
            sentences[-1].append(line)
        else:
            sentences.append([line])
    for sentence in sentences:
        yield _statement(" ".join(sentence), "prose")


def _item(item: SyntaxTreeNode) -> Iterator[_Heading | Statement]:
    """The statements of a list item. Nested checkboxes are separate; other nested items join the parent."""
    text = " ".join(child.children[0].content for child in item.children if child.type == "paragraph")
    nested = list(_parts([child for child in item.children if child.type in _LISTS or _quotes_boxes(child)]))
    own = _statement(text, "item")
    if nested and own.form == "item" and _is_label(text) and topic_of(text) not in (None, "other"):
        yield from (_Heading(text, _LABEL_LEVEL), *nested, _Heading("Notes", _LABEL_LEVEL))
        return
    details = [part.text for part in nested if isinstance(part, Statement) and part.form != "checkbox"]
    if details and len(details) == len(nested):
        yield replace(own, text=f"{own.text.rstrip(':.')}: {'; '.join(details)}" if own.text else details[0])
        if not own.text:
            yield from nested[1:]
        return
    if own.form == "checkbox" or not (nested and _is_label(text)):
        yield own
    yield from nested


def _quotes_boxes(block: SyntaxTreeNode) -> bool:
    texts = (node.content for node in block.walk() if node.type == "inline")
    return block.type == "blockquote" and any(map(_CHECKBOX.match, texts))


def _statement(source: str, form: Literal["item", "prose"]) -> Statement:
    text = " ".join(map(str.strip, source.split("\n"))).strip()
    if bullet := _TYPED_BULLET.match(text):
        text, form = text[bullet.end() :], "item"
    if box := _CHECKBOX.match(text):
        return Statement(text[box.end() :], "checkbox", ticked=box[1] not in ("[ ]", "[]", "☐"))
    return Statement(text, form)
