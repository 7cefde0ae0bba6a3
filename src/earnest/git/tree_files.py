"""The files of a tree, how they differ from another's, and how many lines they have."""

from collections.abc import Mapping
from typing import NamedTuple

from earnest.git.cli import Git
from earnest.git.standalone import SUBMODULE_MODE

ABSENT_MODE = "000000"


class TreeFile(NamedTuple):
    """One entry of a tree."""

    mode: str
    id: str


async def files_of(git: Git, tree: str) -> dict[str, TreeFile]:
    entries = (entry.partition("\t") for entry in (await git.run("ls-tree", "-r", "-z", tree)).paths)
    return {path: TreeFile(*facts.split()[::2]) for facts, _, path in entries}


async def changed_entries(git: Git, old: str, new: str) -> dict[str, tuple[TreeFile, TreeFile]]:
    """Each path that differs between two trees, given by their ids, with its entry in both."""
    listing = await git.cached("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new)
    fields, entries = listing.paths, {}
    for facts, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _ = facts.removeprefix(":").split()
        entries[path] = (TreeFile(old_mode, old_id), TreeFile(new_mode, new_id))
    return entries


async def deleted_files(git: Git, old: str, new: str) -> dict[str, TreeFile]:
    entries = await changed_entries(git, old, new)
    return {path: before for path, (before, after) in entries.items() if after.mode == ABSENT_MODE}


async def count_lines(git: Git, files: Mapping[str, TreeFile]) -> dict[str, int]:
    """Git does the counting, so that a huge file is never held in memory. A submodule has none."""
    counts = {}
    for path, file in files.items():
        found = await git.attempt("grep", "--count", "--text", "-h", "--no-color", "-e", "", file.id)
        counts[path] = int(found.text) if found.ok and file.mode != SUBMODULE_MODE else 0
    return counts
