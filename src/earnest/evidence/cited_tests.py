"""Finds the tests that a reviewer cites by their file or their lines."""

from collections.abc import Collection

from earnest.core.citations import Citation
from earnest.evidence.syntax.definitions import definition_of
from earnest.evidence.syntax.languages import language_of
from earnest.evidence.syntax.source import Source, first_line, last_line


def tests_at(citation: Citation, content: bytes, tests: Collection[str]) -> tuple[str, ...]:
    """Those of the file's `tests` that the citation points at. Without a line, that is all of them."""
    if not citation.lines:
        return tuple(tests)
    language = language_of(citation.paths[0])
    if language is None:
        return ()
    source, first, last = Source(language, content), min(citation.lines), max(citation.lines)
    return tuple(
        test
        for test in tests
        if (written := definition_of(test, source))
        and first_line(written.first) <= last
        and first <= last_line(written.node)
    )
