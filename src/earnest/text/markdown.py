"""Markdown as forges read it: CommonMark with tables."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token
    from markdown_it.tree import SyntaxTreeNode


def blocks_of(text: str, *, without: tuple[str, ...] = ()) -> list[SyntaxTreeNode]:
    """The top-level blocks. `without` names parser rules to switch off."""
    from markdown_it.tree import SyntaxTreeNode  # Deferred: most commands parse no Markdown.

    tokens = _parser(without).parse(text)
    for token in tokens:
        _drop_emphasis(token)
    return SyntaxTreeNode(tokens).children


def cells_of(table: SyntaxTreeNode) -> list[list[str]]:
    """The source of each cell, row by row; the header comes first."""
    return [
        [cell.children[0].content for cell in row.children]
        for part in table.children
        for row in part.children
    ]


def _drop_emphasis(token: Token) -> None:
    """It is the one thing that the parser lets nest deeper than the stack allows."""
    if token.children:
        token.children = [child for child in token.children if child.tag not in ("em", "strong")]
        for child in token.children:
            _drop_emphasis(child)


@cache
def _parser(without: tuple[str, ...]) -> MarkdownIt:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"maxNesting": 50}).enable("table").disable(without)
