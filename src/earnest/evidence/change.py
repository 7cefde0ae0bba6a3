"""A change, split into source and test side, and its two mixed trees.

The test side is the tests with their data and support files. A mixed tree has the source of one commit and
the test side of the other.
"""

import os
import tempfile
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from earnest.evidence.syntax.languages import language_of
from earnest.evidence.test_files import TestFileClassifier
from earnest.git.blobs import blob_sizes, read_blobs
from earnest.git.cli import Git
from earnest.git.standalone import WHOLE_INDEX, Snapshot
from earnest.git.tree_files import ABSENT_MODE, changed_entries

_LARGEST_DATA = 20_000
_TABLE_SUFFIXES = (".json", ".yaml", ".yml", ".toml", ".ini", ".properties", ".csv", ".tsv", ".txt")
_REGULAR = ("100644", "100755")


@dataclass(frozen=True)
class Version:
    """A file as one commit has it."""

    mode: str
    blob: str
    content: bytes | None = None
    """None for what is absent, is no regular file, is too large, or is no test, source or new data."""

    @property
    def exists(self) -> bool:
        return self.mode != ABSENT_MODE

    @property
    def is_file(self) -> bool:
        return self.mode in _REGULAR

    @property
    def text(self) -> str:
        return (self.content or b"").decode(errors="replace")


@dataclass(frozen=True)
class Edit:
    """A file whose test side changed, in each of the four trees."""

    before: Version
    after: Version
    old_tests: Version | bytes
    """The file in the tree of the new source and the old tests."""
    new_tests: Version | bytes

    @property
    def only_tests(self) -> bool:
        return self.old_tests == self.before


@dataclass(frozen=True)
class Change:
    """The difference between two commits, split into source and test side."""

    base: Snapshot
    head: Snapshot
    versions: Mapping[str, tuple[Version, Version]]
    """Each changed path, before and after."""
    test_side: Mapping[str, Edit]
    added: Mapping[str, int]
    """The size of each new file. One that was only moved is not new."""

    @property
    def paths(self) -> list[str]:
        return list(self.versions)

    @property
    def touches_source(self) -> bool:
        return not all(path in self.test_side and self.test_side[path].only_tests for path in self.paths)

    async def with_old_tests(self, git: Git) -> Snapshot:
        return await overlaid(git, self.head, {path: e.old_tests for path, e in self.test_side.items()})

    async def with_new_tests(self, git: Git) -> Snapshot:
        return await overlaid(git, self.base, {path: e.new_tests for path, e in self.test_side.items()})


async def change_between(git: Git, base: Snapshot, head: Snapshot, classifier: TestFileClassifier) -> Change:
    entries = await changed_entries(git, base.tree, head.tree)
    versions = {path: (Version(*before), Version(*after)) for path, (before, after) in entries.items()}
    candidates = [path for path in versions if classifier.kind(path) != "source"]
    # Only its first line tells whether a file without an extension is a script.
    maybe_scripts = (path for path in versions if "." not in path.rpartition("/")[2])
    wanted = {*candidates, *filter(language_of, versions), *maybe_scripts}
    data = {path for path, pair in versions.items() if is_new_data(path, *pair)}
    new = {
        path: after.blob for path, (before, after) in versions.items() if after.is_file and not before.exists
    }
    blobs = [v.blob for path in wanted for v in versions[path] if v.is_file]
    sizes = await blob_sizes(git, [*blobs, *new.values()])
    blobs += [new[path] for path in data if sizes[new[path]] <= _LARGEST_DATA]
    contents = await read_blobs(git, {blob: sizes[blob] for blob in blobs})
    for path in wanted | data:
        before, after = (Version(v.mode, v.blob, contents.get(v.blob)) for v in versions[path])
        versions[path] = (before, after)
    edits = {path: _edit(classifier, path, *versions[path]) for path in candidates}
    added = {path: sizes[blob] for path, blob in _without_moves(new, versions).items()}
    return Change(base, head, versions, {path: edit for path, edit in edits.items() if edit}, added)


def _without_moves(new: Mapping[str, str], versions: Mapping[str, tuple[Version, Version]]) -> dict[str, str]:
    """Drops one new file for each deleted file that had the same blob."""
    deleted, kept = Counter(before.blob for before, after in versions.values() if not after.exists), {}
    for path, blob in new.items():
        deleted[blob] -= 1
        if deleted[blob] < 0:
            kept[path] = blob
    return kept


def is_new_data(path: str, before: Version, after: Version) -> bool:
    """Whether the change adds a file that could hold a table for its source."""
    return after.is_file and not before.exists and path.endswith(_TABLE_SUFFIXES)


def _edit(classifier: TestFileClassifier, path: str, before: Version, after: Version) -> Edit | None:
    """The file's versions in the four trees. None if its test side is unchanged."""
    if classifier.kind(path) == "test":
        return Edit(before, after, before, after)
    if any(version.exists and version.content is None for version in (before, after)):
        return None
    old_tests = classifier.mix(path, after.content, before.content)
    if old_tests == after.content:
        return None
    new_tests = classifier.mix(path, before.content, after.content)

    def stored(content: bytes | None) -> Version | bytes:
        known = [version for version in (before, after) if version.content == content]
        return (
            known[0]
            if known
            else content
            if content is not None
            else Version(ABSENT_MODE, "0" * len(after.blob))
        )

    return Edit(before, after, stored(old_tests), stored(new_tests))


async def overlaid(git: Git, source: Snapshot, files: Mapping[str, Version | bytes]) -> Snapshot:
    entries = []
    for path, file in files.items():
        if isinstance(file, bytes):
            file = Version(_REGULAR[0], await git.text("hash-object", "-w", "--stdin", stdin=file))
        entries.append(f"{file.mode} {file.blob}\t".encode() + os.fsencode(path) + b"\0")
    with tempfile.TemporaryDirectory(prefix="earnest-") as folder:
        own_index = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
        await git.run(*WHOLE_INDEX, "read-tree", source.tree, env=own_index)
        await git.run(
            *WHOLE_INDEX, "update-index", "-z", "--index-info", stdin=b"".join(entries), env=own_index
        )
        return Snapshot(await git.text(*WHOLE_INDEX, "write-tree", env=own_index), source.commit, source.base)
