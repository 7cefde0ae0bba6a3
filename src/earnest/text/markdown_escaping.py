"""Keeps text from issues, models and programs from acting on a forge.

Forges look for mentions and references after they have undone Markdown's escapes, so those are broken
with a zero-width space instead.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from earnest.text.markdown import blocks_of, cells_of
from earnest.text.terminal import one_line, printable

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

_GAP = "\u200b"

_CODE_SPAN = re.compile(r"(?<!`)(`+)(?!`)(.+?)(?<!`)\1(?!`)")
_CLOSING_KEYWORD = re.compile(
    r"(?<![a-z])(?=(?:clos|fix|resolv|implement|reopen)(?:e|es|ed|s|ing)?[\W_]{1,20}?(?:issues?\s+)?"
    r"(?:[\w./-]{0,200}[#!]\d|gh-\d|https?://))(.)",
    re.IGNORECASE,
)
_LINKING_SIGN = re.compile(r"(?<![A-Za-z0-9])(?:@(?=\S)|[#!](?=\d)|[Gg][Hh]-(?=\d))|\[(?=\[)")
_QUICK_ACTION = re.compile(r"^(?=/\w+(?:\s|$))", re.MULTILINE)
_BLOCK_START = re.compile(r"(?:#+|[-+*]|\d+[.)])(?:\s|$)|>|~~~|\$\$|[-=_*: ]+$|/\w+(?:\s|$)")
_EMPHASIS_SIGNS = tuple(map(re.compile, (r"\*", "~", r"\$", r"(?<![^\W_])_|_(?![^\W_])")))


def escape_inline(text: str) -> str:
    """One line that shows as typed, also in a table cell. Code spans stay code spans."""
    return _line(without_closing_keywords(one_line(text)), emphasis=False)


def escape_block(markdown: str) -> str:
    """Keeps headings, lists, tables, emphasis and code. Links, images and HTML show as their source."""
    source = without_closing_keywords(printable(markdown))
    return _blocks(blocks_of(source, without=("html_block", "reference", "inline")))


def code_span(text: str) -> str:
    """One line of code, also in a table cell."""
    text = without_closing_keywords(one_line(text))
    if "|" in text:
        # Between backticks, a pipe needs a backslash inside a table and must have none outside.
        return f"<code>{_prose(text, emphasis=False)}</code>"
    ticks = "`" * (_longest_ticks(text) + 1)
    padding = " " if "`" in text else ""
    return f"{ticks}{padding}{text}{padding}{ticks}" if text else ""


def fenced(text: str, language: str = "") -> str:
    """A code block that its content cannot end."""
    text = without_quick_actions(without_closing_keywords(printable(text))).strip("\n")
    fence = "`" * max(3, _longest_ticks(text) + 1)
    return f"{fence}{language if re.fullmatch(r'[A-Za-z0-9+-]+', language) else ''}\n{text}\n{fence}"


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def without_closing_keywords(text: str) -> str:
    """Applies to code too: a squashed merge turns the description into a commit message, which has none."""
    return _CLOSING_KEYWORD.sub(rf"\1{_GAP}", text)


def without_quick_actions(text: str) -> str:
    """Disables lines such as `/merge`, which GitLab carries out."""
    return _QUICK_ACTION.sub(_GAP, text)


def _line(text: str, *, emphasis: bool) -> str:
    parts, position = [], 0
    for span in _CODE_SPAN.finditer(text):
        before = _prose(text[position : span.start()], emphasis=emphasis)
        # A bare address would swallow the opening backtick, and let the code out.
        in_address = re.search(r"://|www\.", before.rpartition(" ")[2])
        parts += [before, " " if in_address else "", code_span(span[2]) or " "]
        position = span.end()
    line = "".join([*parts, _prose(text[position:], emphasis=emphasis)]).strip()
    return _GAP + line if _BLOCK_START.match(line) else line


def _prose(text: str, *, emphasis: bool) -> str:
    text = _LINKING_SIGN.sub(rf"\g<0>{_GAP}", text)
    text = re.sub(r"\\(?![A-Za-z0-9 ])|\||(?<=\])[(:]", r"\\\g<0>", text)
    text = re.sub(r"&(?=#|\w+;)", "&amp;", text).replace("<", "&lt;").replace("`", "&grave;")
    for sign in () if emphasis else _EMPHASIS_SIGNS:
        if len(sign.findall(text)) > 1:
            text = sign.sub(r"\\\g<0>", text)
    return text


def _blocks(nodes: list[SyntaxTreeNode], between: str = "\n\n") -> str:
    return between.join(map(_block, nodes))


def _block(node: SyntaxTreeNode) -> str:
    """Written anew from the tree, so that a forge cannot see other blocks than the ones seen here."""
    match node.type:
        case "paragraph":
            return "\n".join(map(_styled, node.children[0].content.split("\n")))
        case "heading":
            return f"{'#' * int(node.tag[1])} {_styled(node.children[0].content)}"
        case "fence" | "code_block":
            return fenced(node.content, node.info.strip())
        case "bullet_list" | "ordered_list":
            return "\n".join(map(_item, node.children))
        case "blockquote":
            return "> " + _blocks(node.children).replace("\n", "\n> ")
        case "table":
            header, *rows = ([_styled(cell) for cell in row] for row in cells_of(node))
            return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
        case _:
            return "___"


def _styled(source: str) -> str:
    return _line(one_line(source), emphasis=True)


def _item(item: SyntaxTreeNode) -> str:
    bullet = f"{item.info}{item.markup} "
    tight = [child.type for child in item.children] == ["paragraph", "bullet_list"]
    content = _blocks(item.children, "\n" if tight and item.children[1].children[0].children else "\n\n")
    return bullet + re.sub(r"\n(?=.)", "\n" + " " * len(bullet), content)
