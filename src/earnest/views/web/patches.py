"""Git's diff as files and numbered lines."""

import codecs
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Literal, NamedTuple

_FILE = re.compile(r"^diff --git ", re.MULTILINE)
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_NOTES = {"new file": "new", "deleted file": "deleted", "old mode": "mode changed", "Binary files": "binary"}


class DiffLine(NamedTuple):
    kind: Literal["hunk", "added", "removed", "same"]
    text: str
    old: int | None = None
    new: int | None = None


@dataclass(frozen=True)
class Patch:
    path: str
    notes: list[str]
    lines: list[DiffLine]

    def count(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)


def patches(diff: str) -> list[Patch]:
    """The text may be cut off anywhere."""
    return [_patch(part.removesuffix("\n").split("\n")) for part in _FILE.split(diff)[1:]]


def _patch(lines: Sequence[str]) -> Patch:
    header = list(takewhile(lambda line: not _HUNK.match(line), lines))
    notes = [note for start, note in _NOTES.items() if any(line.startswith(start) for line in header)]
    # Unless the file was renamed, the first line is one name twice.
    path = _unquoted(header[0][len(header[0]) // 2 + 1 :]).removeprefix("b/")
    for line in header:
        if line.startswith("rename from "):
            notes.append(f"renamed from {_unquoted(line.removeprefix('rename from '))}")
        elif line.startswith("rename to "):
            path = _unquoted(line.removeprefix("rename to "))
    return Patch(path, notes, list(_numbered(lines[len(header) :])))


def _unquoted(name: str) -> str:
    """Git writes an unusual name as a C string."""
    if len(name) < 2 or not name[0] == name[-1] == '"':
        return name
    return codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1").decode(errors="replace")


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
