"""The Markdown building blocks that reports share."""

import re
from collections.abc import Iterable

_LIST_BYTES = 4000

FOLD_START = re.compile(r"<details><summary>([^<>\n]*)</summary>")
FOLD_END = "</details>"


def section(title: str, body: str, level: int = 3) -> str:
    return f"{'#' * min(level, 6)} {title}\n\n{body.strip()}" if body.strip() else ""


def folded(title: str, body: str) -> str:
    """A collapsed <details> block. `title` is not escaped, so it must be Earnest's own text."""
    return f"<details><summary>{title}</summary>\n\n{body.strip()}\n\n{FOLD_END}" if body.strip() else ""


def paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))


def bullets(lines: Iterable[str], room: int = _LIST_BYTES) -> str:
    """A bullet list cut to `room` bytes, with a count of the rest. Forges limit a pull request's body."""
    items = [f"- {line}" for line in dict.fromkeys(lines)]
    kept = fitting(items, room)
    return list_of(kept, len(items) - len(kept))


def list_of(items: Iterable[str], left_out: int) -> str:
    """Finished list items, and a last one that counts those left out."""
    return "\n".join([*items, *([f"- and {left_out:,} more"] if left_out else [])])


def fitting(items: Iterable[str], room: int) -> list[str]:
    """The first items that take at most `room` bytes together, and always at least one."""
    kept: list[str] = []
    for item in items:
        room -= len(item.encode(errors="replace")) + 1
        if kept and room < 0:
            break
        kept.append(item)
    return kept


def unfolded(markdown: str) -> str:
    """The Markdown for a terminal: each <details> title becomes a plain line. Code stays as it is."""
    lines: list[str] = []
    fence = ""
    for line in markdown.split("\n"):
        text = line.strip()
        if fence or text.startswith("```"):
            fence = ("" if text == fence else fence) if fence else text[: len(text) - len(text.lstrip("`"))]
        elif text == FOLD_END or not (text or (lines and lines[-1].strip())):
            continue
        elif FOLD_START.fullmatch(text):
            line = FOLD_START.sub(r"\1:", line)
        lines.append(line)
    return "\n".join(lines)
