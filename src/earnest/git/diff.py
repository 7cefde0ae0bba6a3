"""What a change touches: its files and its lines."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass

from earnest.core.line_range import LineRange
from earnest.errors import EarnestError
from earnest.git.cli import Git

_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? ", re.MULTILINE)
_MATCH = re.compile(rb"[0-9a-f]+:([^\0]*)\0(\d+)\0([^\n]*)\n")


@dataclass(frozen=True)
class Edit:
    """The change to one file. Empty for a binary file."""

    places: tuple[LineRange, ...]
    """The changed lines in the old file. An insertion counts as the line above it."""
    removed: tuple[str, ...]
    added: tuple[str, ...]


@dataclass(frozen=True)
class Match:
    """A line that a search found."""

    path: str
    number: int
    text: str


async def changed_paths(git: Git, old: str, new: str) -> list[str]:
    return (await git.run("diff-tree", "-r", "--name-only", "-z", old, new)).paths


async def binary_paths(git: Git, old: str, new: str) -> list[str]:
    """The changed files that git treats as binary."""
    counts = await git.run("diff-tree", "-r", "--numstat", "-z", old, new)
    return [entry.removeprefix("-\t-\t") for entry in counts.paths if entry.startswith("-\t-\t")]


async def edit_to(git: Git, path: str, old: str, new: str) -> Edit:
    signs = ("--output-indicator-old=<", "--output-indicator-new=>")  # Headers start with - and + too.
    patch = await git.text("diff-tree", "-r", "--unified=0", *signs, old, new, "--", f":(literal){path}")
    places = [
        LineRange(max(int(first), 1), max(int(first) + int(count or 1) - 1, int(first), 1))
        for first, count in _HUNK.findall(patch)
    ]
    removed, added = (tuple(line[1:] for line in patch.split("\n") if line.startswith(s)) for s in "<>")
    return Edit(tuple(places), removed, added)


async def lines_holding(git: Git, commit: str, texts: Collection[str]) -> list[Match]:
    """The lines of text files that contain one of the texts as whole words."""
    if not texts:
        return []
    flags = ("-I", "-F", "-w", "-n", "-z", "--no-column", "--no-color")
    found = await git.attempt("grep", *flags, "-f", "-", commit, "--", stdin="\n".join(texts).encode())
    if found.code > 1:
        raise EarnestError(f"git grep failed: {found.error}", kind="git")
    return [
        Match(os.fsdecode(path), int(number), text.decode(errors="replace"))
        for path, number, text in _MATCH.findall(found.raw)
    ]
