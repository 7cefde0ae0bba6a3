"""The Markdown building blocks that reports share."""

from collections.abc import Iterator

_LONGEST_CELL = 400


def section(title: str, body: str) -> str:
    return f"### {title}\n\n{body.strip()}" if body.strip() else ""


def bullets(lines: Iterator[str]) -> str:
    return "\n".join(f"- {line}" for line in dict.fromkeys(lines))


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"
