"""Tells lines whose code changed from those where only formatting, types or messages changed."""

from __future__ import annotations

import difflib
import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from earnest.evidence.mutation.exempt import STRINGS, is_exempt
from earnest.evidence.syntax.changed_file import ChangedFile, Hunk
from earnest.evidence.syntax.source import Source, first_line, lines_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_LAYOUT = {"", ",", ";", "(", ")", "{", "}", "\n", "\\\n", "var", "let", "const", "mut"}
_OPERATORS = {
    *("+", "-", "/", "%", "<", "<=", ">", ">=", "==", "!=", "!", "&&", "||", "??", "?."),
    *("and", "or", "not", "+=", "-="),
}
_HEX_ESCAPE = re.compile(r"(?<=\\[uUx])[0-9a-fA-F]+")
# Diffing is quadratic in the tokens, so all of a larger hunk counts as changed.
_MOST_TOKENS = 2000


class _Token(NamedTuple):
    text: str
    line: int
    is_name: bool
    is_literal: bool


@dataclass(frozen=True)
class CodeEdit:
    """What one hunk does to the code."""

    hunk: Hunk
    lines: frozenset[int]
    """The new lines whose code differs."""
    is_adjustment: bool
    """It adds, drops or swaps a value or an operation. Otherwise it is new code, or may be a rewording."""


def code_edits(file: ChangedFile) -> Iterator[CodeEdit]:
    old = _tokens(file.before, {line for hunk in file.hunks for line in hunk.before})
    new = _tokens(file.after, set(file.added_lines))
    for hunk in file.hunks:
        before, after = _within(old, hunk.before), _within(new, hunk.after)
        if not before or len(after) > _MOST_TOKENS:
            yield CodeEdit(hunk, frozenset(token.line for token in after), False)
        elif after:
            yield _compare(hunk, before, after)


def _compare(hunk: Hunk, before: list[_Token], after: list[_Token]) -> CodeEdit:
    matcher = difflib.SequenceMatcher(None, [t.text for t in before], [t.text for t in after], autojunk=False)
    removed: list[_Token] = []
    added: list[_Token] = []
    lines: set[int] = set()
    for tag, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        if tag != "equal":
            removed += before[old_from:old_to]
            added += after[new_from:new_to]
            lines |= {token.line for token in after[new_from:new_to] or [after[max(new_from - 1, 0)]]}
    # A mutant that restores deleted lines would say nothing about the lines that remain.
    drops_lines = not added and len(hunk.after) < len(hunk.before)
    return CodeEdit(hunk, frozenset(lines), _is_adjustment(removed, added) and not drops_lines)


def _is_adjustment(removed: list[_Token], added: list[_Token]) -> bool:
    if removed and added:
        is_swap = all(token.is_literal or token.text in _OPERATORS for token in removed + added)
        return is_swap and [t.is_literal for t in removed] == [t.is_literal for t in added]
    has_operator = any(token.text in _OPERATORS for token in removed + added)
    return has_operator or any(token.is_name or token.is_literal for token in added)


def _within(tokens: list[_Token], lines: range) -> list[_Token]:
    start, end = (
        bisect_left(tokens, line, key=lambda token: token.line) for line in (lines.start, lines.stop)
    )
    return tokens[start:end]


def _tokens(source: Source | None, wanted: set[int]) -> list[_Token]:
    tokens = []
    stack = [source.root] if source else []
    while stack:
        node = stack.pop()
        if wanted.isdisjoint(lines_of(node)) or (node.is_named and is_exempt(node)):
            continue
        if node.type in STRINGS:
            line = next(line for line in lines_of(node) if line in wanted)
            tokens.append(_Token(_spelled_alike(text_of(node)), line, False, True))
        elif node.child_count:
            stack += reversed(node.children)
        elif (text := text_of(node)) not in _LAYOUT and not _introduces_a_type(node):
            is_name = node.type.endswith("identifier")
            is_literal = (node.is_named and not is_name) or text in ("true", "false")
            tokens.append(_Token(text, first_line(node), is_name, is_literal))
    return tokens


def _spelled_alike(string: str) -> str:
    """Normalises a string's quotes and the case of its escapes, which formatters change."""
    return _HEX_ESCAPE.sub(lambda digits: digits[0].lower(), string.replace("'", '"'))


def _introduces_a_type(token: Node) -> bool:
    return token.next_sibling is not None and token.next_sibling.type == "type"
