"""Turns a change into files whose syntax can be read."""

from collections.abc import Mapping
from dataclasses import replace

from earnest.evidence.change import Version, is_new_data
from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.evidence.syntax.languages import lacks_grammar, language_of
from earnest.evidence.syntax.roles import role_of
from earnest.evidence.syntax.source import Source
from earnest.evidence.test_files import TestFileClassifier

Versions = Mapping[str, tuple[Version, Version]]

_LARGEST_PARSED = 1 << 20
_MOST_RENAME_PAIRS = 40_000


def changed_files(versions: Versions, classifier: TestFileClassifier) -> list[ChangedFile]:
    """A `ChangedFile` for each path. Runs no process and parses nothing."""
    origins = _renames(versions)
    return [
        replace(_changed_file(path, versions[origins[path]][0], after, classifier), moved=True)
        if path in origins
        else _changed_file(path, before, after, classifier)
        for path, (before, after) in versions.items()
    ]


def given_test_files(texts: Mapping[str, str]) -> list[ChangedFile]:
    """New test files, from their texts by path."""
    return [
        ChangedFile(path, language, "test", after=Source(language, text.encode(errors="replace")))
        for path, text in texts.items()
        if (language := language_of(path))
    ]


def _changed_file(path: str, before: Version, after: Version, classifier: TestFileClassifier) -> ChangedFile:
    role = "test" if classifier.kind(path) == "test" else role_of(path, before.content, after.content)
    language = language_of(path)
    if language is None:
        is_program = after.is_file and lacks_grammar(path, after.content)
        unread = "There is no grammar for its language." if is_program else ""
        data = (
            after.text.removeprefix("\ufeff") if is_new_data(path, before, after) and role != "test" else ""
        )
        return ChangedFile(path, None, role, unread=unread, new_data=data)
    old, new = (
        Source(language, content) if content is not None and len(content) <= _LARGEST_PARSED else None
        for content in (before.content, after.content)
    )
    unread = "It is larger than 1 MB." if after.is_file and new is None else ""
    return ChangedFile(path, language, role, old, new, unread)


def _renames(versions: Versions) -> dict[str, str]:
    """Maps each new file to the deleted one that had most of its lines, so that moved lines are not new."""
    known = {path: pair for path, pair in versions.items() if language_of(path)}
    deleted = {path: _lines(old) for path, (old, new) in known.items() if old.content and not new.exists}
    added = {path: new for path, (old, new) in known.items() if new.content and not old.exists}
    if not 0 < len(deleted) * len(added) <= _MOST_RENAME_PAIRS:
        return {}
    origins = {}
    for path, version in added.items():
        lines = _lines(version)
        shared, origin = max((len(lines & theirs), other) for other, theirs in deleted.items())
        if 2 * shared > len(lines):
            origins[path] = origin
    return origins


def _lines(version: Version) -> set[bytes]:
    return set((version.content or b"").splitlines())
