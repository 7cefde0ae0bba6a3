"""The HTML comments in Markdown, which a reader on the forge does not see."""

import re
from collections.abc import Iterator

from earnest.text.markdown import TooComplexError, checked_blocks_of

_START = re.compile(r"<!--(?!-?>)")


def without_comments(text: str, *, checked: bool = False) -> str:
    """Code is left as it is. Text that is too complex to parse loses the comments in its code too.

    With `checked`, such text raises `TooComplexError` instead.
    """
    kept, position = [], 0
    for comment in _comments(text, checked):
        kept.append(text[position : comment.start])
        position = comment.stop
    return "".join([*kept, text[position:]])


def hidden_comments(text: str) -> list[str]:
    """What stands between `<!--` and `-->` outside code, stripped."""
    return [text[each].removeprefix("<!--").removesuffix("-->").strip() for each in _comments(text, False)]


def _comments(text: str, checked: bool) -> Iterator[slice]:
    starts = [found.start() for found in _START.finditer(text)]
    try:
        starts = starts and _starts_outside_code(text)
    except TooComplexError:
        if checked:
            raise
    position = 0
    for start in starts:
        if start >= position:
            end = text.find("-->", start)
            position = len(text) if end < 0 else end + len("-->")
            yield slice(start, position)


def _starts_outside_code(text: str) -> list[int]:
    # The tree has no columns, so each opening carries its own offset through the parser.
    blocks = checked_blocks_of(_START.sub(lambda found: f"<!--{found.start()}:", text), inline=_START)
    html = (node for block in blocks for node in block.walk() if node.type.startswith("html_"))
    return sorted(int(at) for node in html for at in re.findall(r"<!--(\d+):", node.content))
