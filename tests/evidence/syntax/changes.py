"""Builds a change from texts, with no repository."""

from earnest.evidence import test_files
from earnest.evidence.change import Version
from earnest.evidence.changed_files import changed_files


def version(text):
    if text is None:
        return Version("000000", "0")
    return Version("100644", "1", text if isinstance(text, bytes) else text.encode())


def files_of(before, after):
    """`after` holds the files that differ, with None for a deleted one."""
    versions = {path: (version(before.get(path)), version(text)) for path, text in after.items()}
    return changed_files(versions, test_files.TestFileClassifier())
