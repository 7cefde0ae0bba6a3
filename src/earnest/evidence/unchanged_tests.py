"""Reads the test files that a change leaves alone and that mention its new code."""

import os
from collections import Counter
from collections.abc import Collection

from earnest.errors import EarnestError
from earnest.evidence.change import Change
from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.evidence.syntax.languages import language_of
from earnest.evidence.syntax.source import Source
from earnest.evidence.test_files import TestFileClassifier
from earnest.git.blobs import blob_sizes, read_blobs
from earnest.git.cli import Git

_MOST_FILES = 40


async def tests_mentioning(
    git: Git, change: Change, classifier: TestFileClassifier, terms: Collection[str]
) -> list[ChangedFile]:
    """The unchanged test files that mention the most terms. Rust source counts, for its inline tests."""
    patterns = "\n".join(filter(None, (term.strip().partition("\n")[0] for term in terms)))
    if not patterns:
        return []
    flags = ("-I", "-F", "-o", "-z", "--no-line-number", "--no-column", "--no-color", "--full-name")
    tree = change.head.tree
    found = await git.attempt("grep", *flags, "-f", "-", tree, stdin=patterns.encode(errors="replace"))
    if found.code > 1:
        raise EarnestError(f"git grep failed: {found.error}", kind="git")
    mentions = Counter(os.fsdecode(line.partition(b"\0")[0]) for line in set(found.raw.split(b"\n")))
    ranked = (name.removeprefix(f"{tree}:") for name in sorted(mentions, key=lambda n: (-mentions[n], n)))
    files = [
        ChangedFile(path, language, "test" if classifier.kind(path) == "test" else "source")
        for path in ranked
        if (language := language_of(path)) and path not in change.versions
    ]
    wanted = {file.path: file for file in [file for file in files if file.may_hold_tests][:_MOST_FILES]}
    if not wanted:
        return []
    listing = await git.run("--literal-pathspecs", "ls-tree", "-z", "--full-tree", tree, "--", *wanted)
    blobs = {entry.partition("\t")[2]: entry.split()[2] for entry in listing.paths}
    contents = await read_blobs(git, await blob_sizes(git, blobs.values()))
    return [
        ChangedFile(path, file.language, file.role, source, source)
        for path, file in wanted.items()
        if file.language and (source := Source(file.language, contents.get(blobs.get(path, ""), b"")))
    ]
