"""Git's diff as files and numbered lines."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal, NamedTuple

from earnest.views.web.redacted_lines import redacted_lines

_FILE = re.compile(r"^diff --git ", re.MULTILINE)
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_NOTES = {"new file": "new", "deleted file": "deleted", "old mode": "mode changed", "Binary files": "binary"}


class DiffLine(NamedTuple):
    """One line of a diff, with its old and new numbers."""

    kind: Literal["hunk", "added", "removed", "same"]
    text: str
    old: int | None = None
    new: int | None = None


@dataclass(frozen=True)
class Patch:
    """One file's part of a diff."""

    path: str
    notes: list[str]
    lines: list[DiffLine]


def patches(diff: str) -> list[Patch]:
    """The text may be cut off anywhere."""
    # Elsewhere escape sequences are dropped, but here one could hide code from its reviewer.
    parts = _FILE.split(diff.replace("\x1b", "\\x1b"))[1:]
    return [_patch(part.removesuffix("\n").split("\n")) for part in parts]


def _patch(lines: Sequence[str]) -> Patch:
    header = list(takewhile(lambda line: not _HUNK.match(line), lines))
    notes = [note for start, note in _NOTES.items() if any(line.startswith(start) for line in header)]
    path = _named_twice(header[0])
    for line in header:
        if line.startswith("rename from "):
            notes.append(f"renamed from {_unquoted(line.removeprefix('rename from '))}")
        elif line.startswith("rename to "):
            path = _unquoted(line.removeprefix("rename to "))
    numbered = list(_numbered(lines[len(header) :]))
    texts = redacted_lines([line.text for line in numbered])
    return Patch(path, notes, [line._replace(text=text) for line, text in zip(numbered, texts, strict=True)])


def _named_twice(line: str) -> str:
    """From `a/name b/name`, whose prefixes a setting can turn off."""
    middle = len(line) // 2
    before, after = _unquoted(line[:middle]), _unquoted(line[middle + 1 :])
    return after if before == after else after.removeprefix("b/")


def _unquoted(name: str) -> str:
    """Git writes an unusual name as a C string."""
    if len(name) < 2 or not name[0] == name[-1] == '"':
        return name
    escaped = codecs.decode(name[1:-1].encode(), "unicode_escape", "replace")
    return escaped.encode("latin-1", "replace").decode(errors="replace")


def _numbered(lines: Sequence[str]) -> Iterator[DiffLine]:
    old = new = 0
    for line in lines:
        text = line[1:].removesuffix("\r")
        if hunk := _HUNK.match(line):
            old, new = map(int, hunk.groups())
            yield DiffLine("hunk", line)
        elif line.startswith("+"):
            yield DiffLine("added", text, new=new)
            new += 1
        elif line.startswith("-"):
            yield DiffLine("removed", text, old=old)
            old += 1
        elif line.startswith("\\"):
            yield DiffLine("hunk", text.strip())
        else:
            yield DiffLine("same", text, old, new)
            old, new = old + 1, new + 1
