"""Builds a change from texts, with no repository."""

from pathlib import Path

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


def catalogue(name):
    """The changes in one file, by title. Each is written as a diff, with `@ path` headers."""
    text = (Path(__file__).parent / "catalogue" / f"{name}.txt").read_text()
    changes = {}
    for case in text.split("\n=== ")[1:]:
        title, *files = case.split("\n@ ")
        diffs = {path: lines for path, *lines in map(str.splitlines, files)}
        changes[title] = files_of(_side(diffs, "-"), _side(diffs, "+"))
    return changes


def _side(diffs, sign):
    texts = {
        path: "".join(f"{line[1:]}\n" for line in lines if line[0] in (sign, " "))
        for path, lines in diffs.items()
    }
    return {path: text or None for path, text in texts.items()}
