"""Reads which other issues an issue depends on."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from earnest.core.issue_outline import Statement

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

MAY_STATE_ONE = re.compile(r"^(?:</?\w+>|[^\w~\n])*+(?:depends|blocked)\b", re.IGNORECASE | re.MULTILINE)
"""Finds the paragraphs whose inline markup `dependencies_of` needs."""

_DEPENDS = re.compile(r"[^\w~]*(?:depends[ -](?:up)?on|blocked[ -]by)\b", re.IGNORECASE)
_REFERENCE = re.compile(
    r"(?:[\s,;:&+/]|\b(?:and|issues?)\b|\([^()]*\))*(?:#(?P<number>\d{1,18})\b|[\w./-]+#\d+|https?://[^\s,;]+)",
    re.IGNORECASE,
)
_DEPENDENCY_LABEL = re.compile(r"(?:depends[ _-]on|blocked[ _-]by)[ /:#-]+(\d{1,18})", re.IGNORECASE)


def dependencies_of(
    blocks: list[SyntaxTreeNode], statements: list[Statement], labels: Sequence[str], url: str | None
) -> tuple[str, ...]:
    labelled = [found[1] for label in labels if (found := _DEPENDENCY_LABEL.fullmatch(label.strip()))]
    numbers = [*_stated(blocks, statements, url), *labelled]
    return tuple(dict.fromkeys(str(int(number)) for number in numbers))


def states_dependency(text: str) -> bool:
    return bool((lead := _DEPENDS.match(text)) and _REFERENCE.match(text, lead.end()))


def _stated(blocks: list[SyntaxTreeNode], statements: list[Statement], url: str | None) -> Iterator[str]:
    inlines = (node for block in blocks for node in block.walk() if node.type == "inline")
    for line in (line for inline in inlines for line in _visible_text(inline).split("\n")):
        if lead := _DEPENDS.match(line):
            yield from _leading_numbers(line[lead.end() :], url)
    for statement in statements:
        if statement.topic == "dependencies":
            yield from _leading_numbers(statement.text.lstrip("[*_"), url)


def _visible_text(inline: SyntaxTreeNode) -> str:
    """The plain text of inline Markdown, with each code span replaced by the word "code"."""
    shown = {"softbreak": "\n", "hardbreak": "\n", "code_inline": "code"}
    return "".join(
        node.content if node.type == "text" else shown.get(node.type, "") for node in inline.walk()
    )


def _leading_numbers(text: str, url: str | None) -> Iterator[str]:
    """The issue numbers listed at the start of the text, skipping those of other repositories."""
    if url:
        text = text.replace(url.rpartition("/")[0] + "/", "#")
    position = 0
    while found := _REFERENCE.match(text, position):
        position = found.end()
        if found["number"]:
            yield found["number"]
