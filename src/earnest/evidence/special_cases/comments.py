"""Finds an added comment that is there for a test which searches the source's text."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from earnest.evidence.special_cases.functions import Suspect, changed_nodes
from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.evidence.syntax.definitions import definitions_in
from earnest.evidence.syntax.literals import values_in
from earnest.evidence.syntax.source import COMMENTS, Source, text_of

_READS_A_FILE = r"\b(open|read_text|[rR]eadFile\w*|read_to_string|include_str!)\("
_SHORTEST_TEXT = 5


def comments_for_tests(file: ChangedFile, source: Source, files: Sequence[ChangedFile]) -> Iterator[Suspect]:
    comments = [node for node in changed_nodes(file, source.root) if node.type in COMMENTS]
    for test, text in _texts_sought(file.path, files) if comments else ():
        holders = [comment for comment in comments if text in text_of(comment)]
        in_comments = sum(text_of(comment).count(text) for comment in holders)
        if holders and in_comments == source.content.count(text.encode(errors="replace")):
            yield Suspect(holders[0], f"{test} searches this file's text, and finds only a comment.")


def _texts_sought(path: str, files: Sequence[ChangedFile]) -> Iterator[tuple[str, str]]:
    """The strings in each changed test that reads this file as text."""
    name = PurePosixPath(path).name
    for file in files:
        for test in definitions_in(file.after) if file.after and file.role == "test" else ():
            code = text_of(test.node)
            if test.is_test and ("getsource(" in code or (name in code and re.search(_READS_A_FILE, code))):
                texts = (value for value in values_in(test.body or test.node) if isinstance(value, str))
                sought = (text for text in texts if len(text) >= _SHORTEST_TEXT and name not in text)
                yield from ((f"{file.path}::{test.name}", text) for text in sought)
