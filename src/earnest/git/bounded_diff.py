"""A change's diff within a size limit. Source comes first, and files that do not fit are listed."""

import os
import posixpath
import tempfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO

from earnest.core.record import Record
from earnest.git.cli import Git

REVIEWED_BYTES = 120_000
_SETTINGS = (
    f"core.attributesFile={Path(__file__).with_name('generated.attributes')}",
    "core.bigFileThreshold=8m",  # Git lists a larger file as binary, and does not load it.
)
_DATA_SUFFIXES = frozenset(
    ".csv .tsv .json .jsonl .ndjson .geojson .xml .svg .txt .log .dat .snap .ipynb .po .golden .out".split()  # noqa: SIM905
)
_FILES_IN_BULK = 50
_SAMPLE_BYTES = 2000
_SHORTEST_PART = 500
_CUT = b"\\ The rest of this file's diff is not shown.\n"
_READ_SIZE = 1 << 16


class Diff(Record, frozen=True):
    """A change as a reviewer or the dashboard is shown it."""

    files: str
    """Every changed file with its counts, generated ones too."""
    text: str
    omitted_bytes: int
    not_shown: tuple[str, ...] = ()
    """The files whose change `text` does not hold in full: cut, left out, binary or generated."""


@dataclass
class _Patch:
    """One file's part of the whole diff."""

    path: str
    start: int
    size: int = 0
    is_new: bool = False
    is_binary: bool = False


async def bounded_diff(git: Git, base: str, head: str, limit: int = REVIEWED_BYTES) -> Diff:
    git = replace(git, settings=(*git.settings, *_SETTINGS))
    diff = ("diff", "--no-ext-diff", "--no-textconv", "--find-renames", "--submodule=short")
    stat = ("--stat=200", "--stat-graph-width=1", "--stat-count=300")
    paths = (await git.run(*diff, "--name-only", "-z", base, head)).paths
    # Use a file, since a diff can be too large to hold in memory.
    with tempfile.NamedTemporaryFile(prefix="earnest-") as whole:
        await git.run(*diff, "--patch", *stat, f"--output={whole.name}", base, head)
        patches = list(_patches(whole, paths))
        files = os.pread(whole.fileno(), patches[0].start if patches else 0, 0)
        shown = [(patch, _text(whole, patch, size)) for patch, size in _shares(patches, limit)]
    complete = {patch.path for patch, text in shown if len(text) == patch.size and not patch.is_binary}
    return Diff(
        files.decode(errors="replace").rstrip("\n"),
        b"".join(text if len(text) == patch.size else text + _CUT for patch, text in shown).decode(
            errors="replace"
        ),
        sum(patch.size for patch in patches) - sum(len(text) for _, text in shown),
        tuple(path.encode(errors="backslashreplace").decode() for path in paths if path not in complete),
    )


async def source_among(git: Git, paths: Collection[str], new: Collection[str]) -> set[str]:
    """The changed files whose text a diff shows first: no data, bulk or generated file."""
    if not (source := _without_data_and_bulk(paths, new)):
        return source
    git, listing = replace(git, settings=(*git.settings, *_SETTINGS)), os.fsencode("\0".join(source))
    fields = (await git.run("check-attr", "-z", "--stdin", "diff", stdin=listing)).paths
    return source - {path for path, shown in zip(fields[::3], fields[2::3], strict=True) if shown == "unset"}


def _without_data_and_bulk(paths: Iterable[str], new: Collection[str]) -> set[str]:
    added_to = Counter(folder for path in new for folder in _folders(path))
    bulk = {path for path in new if any(added_to[folder] > _FILES_IN_BULK for folder in _folders(path))}
    return {path for path in paths if posixpath.splitext(path)[1].lower() not in _DATA_SUFFIXES} - bulk


def _patches(whole: IO[bytes], paths: Sequence[str]) -> Iterator[_Patch]:
    """Splits the diff by file, in the order of `paths`. A file whose type changed repeats its header."""
    names, patch, header, position, starts_line = iter(paths), None, b"", 0, True
    for line in iter(partial(whole.readline, _READ_SIZE), b""):
        if starts_line and line.startswith(b"diff --git ") and line != header:
            if patch:
                yield patch
            patch, header = _Patch(next(names), position), line
        if patch:
            patch.size += len(line)
            if starts_line and line[0] not in b"+- ":
                patch.is_new |= line.startswith(b"new file mode")
                patch.is_binary |= line.startswith(b"Binary files")
        position, starts_line = position + len(line), line.endswith(b"\n")
    if patch:
        yield patch


def _shares(patches: Sequence[_Patch], room: int) -> Iterator[tuple[_Patch, int]]:
    """The bytes that each file gets: source before data and bulk, and in each group small before large."""
    paths = _without_data_and_bulk((p.path for p in patches), {p.path for p in patches if p.is_new})
    source, others = [p for p in patches if p.path in paths], [p for p in patches if p.path not in paths]
    for group, longest_part in ((source, room), (others, _SAMPLE_BYTES)):
        shares, cut = {}, []
        for patch in sorted(group, key=lambda patch: patch.size):
            if patch.size <= room:
                shares[patch.path], room = patch.size, room - patch.size
            else:
                cut.append(patch)
        spare = room * 4 // 5  # The rest is for the next group.
        cut = cut[: spare // _SHORTEST_PART]
        for patch in cut:
            shares[patch.path] = min(spare // len(cut), longest_part)
            room -= shares[patch.path]
        yield from ((patch, shares[patch.path]) for patch in group if patch.path in shares)


def _folders(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path


def _text(whole: IO[bytes], patch: _Patch, size: int) -> bytes:
    """Up to `size` bytes of the patch, in whole lines: redaction would miss half a secret."""
    text = os.pread(whole.fileno(), size, patch.start)
    return text if size == patch.size else text[: text.rfind(b"\n") + 1]
