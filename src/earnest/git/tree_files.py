"""The files of a tree, and how many lines they have."""

from collections.abc import Mapping
from typing import NamedTuple

from earnest.git.cli import Git


class TreeFile(NamedTuple):
    """One entry of a tree."""

    kind: str
    """`blob`, or `commit` for a submodule."""
    id: str


async def files_of(git: Git, tree: str) -> dict[str, TreeFile]:
    entries = (entry.partition("\t") for entry in (await git.run("ls-tree", "-r", "-z", tree)).paths)
    return {path: TreeFile(*facts.split()[1:]) for facts, _, path in entries}


async def count_lines(git: Git, files: Mapping[str, TreeFile]) -> dict[str, int]:
    """Git does the counting, so that a huge file is never held in memory."""
    counts = {}
    for path, file in files.items():
        found = await git.attempt("grep", "--count", "--text", "-h", "--no-color", "-e", "", file.id)
        counts[path] = int(found.text) if found.ok and file.kind == "blob" else 0
    return counts
