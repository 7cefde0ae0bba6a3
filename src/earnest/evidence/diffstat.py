"""Counts the lines that a change adds to and removes from each file."""

from collections.abc import Iterator

from earnest.core.evidence import DiffStat, FileStat
from earnest.evidence.change import Change
from earnest.git.bounded_diff import source_among
from earnest.git.cli import Git
from earnest.system.redaction import redact

_MOST_FILES = 100


async def diffstat(git: Git, change: Change) -> DiffStat:
    counted = await file_stats(git, change.base.tree, change.head.tree)
    tests = {path for path, edit in change.test_side.items() if edit.only_tests}
    source = await source_among(git, change.paths, change.added)

    def rank(file: FileStat) -> tuple[bool, bool, int]:
        path = file.path.rpartition(" → ")[2]
        return file.binary or path not in source, path in tests, -file.added - file.removed

    files = sorted(counted, key=rank)
    added, removed = sum(file.added for file in files), sum(file.removed for file in files)
    return DiffStat(tuple(files[:_MOST_FILES]), len(files), added, removed)


async def file_stats(git: Git, old: str, new: str) -> list[FileStat]:
    counts = await git.run("diff-tree", "-r", "-z", "--numstat", "-M", old, new)
    return list(_files(iter(counts.paths)))


def _files(fields: Iterator[str]) -> Iterator[FileStat]:
    for field in fields:
        added, removed, path = field.split("\t", 2)
        # For a rename, git leaves the path empty and gives the old and the new one as two more fields.
        path = path or f"{next(fields)} → {next(fields)}"
        name = redact(path.encode(errors="backslashreplace").decode())
        yield FileStat(name, binary=True) if added == "-" else FileStat(name, int(added), int(removed))
