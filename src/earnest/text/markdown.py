"""Markdown as forges read it: CommonMark with tables."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token
    from markdown_it.tree import SyntaxTreeNode

MAX_LINES = 50_000
MAX_DEPTH = 40
"""Lists or quotes inside one another."""
MAX_ELEMENTS = 20_000
"""Paragraphs, list items, table cells and the like."""
MAX_INLINE_CHARACTERS = 100_000
"""Of the paragraphs whose inline markup is parsed, which is slow."""

_MAX_LEVELS = 2 * MAX_DEPTH + 2  # A list and its item are a level each; then come a paragraph and its text.
_INLINE_LEVELS = 10  # Each costs another pass over a run of brackets. Deeper markup is read as plain text.


class TooComplexError(Exception):
    """The text is past a limit of the parser. The message says which, after "it has"."""


def blocks_of(text: str, *, without: tuple[str, ...] = ()) -> list[SyntaxTreeNode]:
    """The top-level blocks. `without` names parser rules to switch off."""
    from markdown_it.tree import SyntaxTreeNode  # Deferred: most commands parse no Markdown.

    tokens = _parser(without).parse(text)
    for token in tokens:
        _drop_emphasis(token)
    return SyntaxTreeNode(tokens).children


def checked_blocks_of(text: str, *, inline: re.Pattern[str] | None = None) -> list[SyntaxTreeNode]:
    """The top-level blocks of the whole text, or `TooComplexError`: the parser alone skips what nests deeply.

    Only text that `inline` finds something in gets its inline markup parsed.
    """
    from markdown_it.tree import SyntaxTreeNode

    text = re.sub(r"\r\n?", "\n", text)
    if text.count("\n") >= MAX_LINES:
        raise TooComplexError(f"over {MAX_LINES:,} lines")
    parser, tokens, references = _parser(()), _CountedTokens(), dict[str, object]()
    parser.block.parse(text, parser, references, tokens)
    wanted = [token for token in tokens if token.type == "inline" and inline and inline.search(token.content)]
    if sum(len(token.content) for token in wanted) > MAX_INLINE_CHARACTERS:
        raise TooComplexError(
            f"over {MAX_INLINE_CHARACTERS:,} characters in paragraphs with HTML comments or dependencies"
        )
    for token in wanted:
        token.children = _parser((), _INLINE_LEVELS).parseInline(token.content, references)[0].children
        _drop_emphasis(token)
    return SyntaxTreeNode(tokens).children


class _CountedTokens(list["Token"]):
    """Stops the parser as soon as it passes a limit, before it has used the time and the memory."""

    elements = 0

    def append(self, token: Token) -> None:
        self.elements += token.nesting >= 0 and token.type != "inline"
        if self.elements > MAX_ELEMENTS:
            raise TooComplexError(f"over {MAX_ELEMENTS:,} paragraphs, list items and table cells")
        if token.nesting > 0 and token.level >= _MAX_LEVELS - 1:
            raise TooComplexError(f"lists or quotes that are nested over {MAX_DEPTH} deep")
        super().append(token)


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
def _parser(without: tuple[str, ...], levels: int = _MAX_LEVELS) -> MarkdownIt:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"maxNesting": levels}).enable("table").disable(without)
