"""A change, split into source and test side, and its two mixed trees.

The test side is the tests with their data and support files. A mixed tree has the source of one commit and
the test side of the other.
"""

import io
import os
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from earnest.evidence.syntax.languages import language_of
from earnest.evidence.test_files import TestFileClassifier
from earnest.git.cli import Git
from earnest.git.standalone import WHOLE_INDEX, Snapshot

_LARGEST_DATA = 20_000
_TABLE_SUFFIXES = (".json", ".yaml", ".yml", ".toml", ".ini", ".properties", ".csv", ".tsv", ".txt")
_ABSENT = "000000"
_REGULAR = ("100644", "100755")
_LARGEST_READ = 2 << 20


@dataclass(frozen=True)
class Version:
    """A file as one commit has it."""

    mode: str
    blob: str
    content: bytes | None = None
    """None for what is absent, is no regular file, is too large, or is no test, source or new data."""

    @property
    def exists(self) -> bool:
        return self.mode != _ABSENT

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
    listing = await git.run(
        "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", base.tree, head.tree
    )
    fields = listing.paths
    versions = {}
    for facts, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = facts.removeprefix(":").split()
        versions[path] = (Version(old_mode, old_blob), Version(new_mode, new_blob))
    candidates = [path for path in versions if classifier.kind(path) != "source"]
    # Only its first line tells whether a file without an extension is a script.
    maybe_scripts = (path for path in versions if "." not in path.rpartition("/")[2])
    wanted = {*candidates, *filter(language_of, versions), *maybe_scripts}
    contents = await read_blobs(git, [v.blob for path in wanted for v in versions[path] if v.is_file])
    data = {path for path, pair in versions.items() if is_new_data(path, *pair)}
    contents |= await read_blobs(git, [versions[path][1].blob for path in data], _LARGEST_DATA)
    for path in wanted | data:
        before, after = (Version(v.mode, v.blob, contents.get(v.blob)) for v in versions[path])
        versions[path] = (before, after)
    edits = {path: _edit(classifier, path, *versions[path]) for path in candidates}
    return Change(base, head, versions, {path: edit for path, edit in edits.items() if edit})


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
            known[0] if known else content if content is not None else Version(_ABSENT, "0" * len(after.blob))
        )

    return Edit(before, after, stored(old_tests), stored(new_tests))


async def read_blobs(git: Git, blobs: Iterable[str], largest: int = _LARGEST_READ) -> dict[str, bytes]:
    """The contents of the blobs, by id. Blobs of more than `largest` bytes are left out."""
    if not (wanted := "".join(f"{blob}\n" for blob in set(blobs))):
        return {}
    sizes = await git.text("cat-file", "--batch-check=%(objectname) %(objectsize)", stdin=wanted.encode())
    small = [blob for blob, size in map(str.split, sizes.split("\n")) if int(size) <= largest]
    batch = await git.run("cat-file", "--batch=%(objectsize)", stdin="\n".join(small).encode())
    stream, contents = io.BytesIO(batch.raw), {}
    for blob in small:
        contents[blob] = stream.read(int(stream.readline()))
        stream.readline()
    return contents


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
