"""Finds the text of one test in its file."""

from earnest.evidence.syntax.definitions import definition_of
from earnest.evidence.syntax.languages import language_of
from earnest.evidence.syntax.source import Source


def source_of_test(test_id: str, file_text: str) -> str | None:
    """The test's definition with its decorators or attributes, or None where it cannot be found.

    `file_text` is the content of the test's file: the id up to `::`, also in `CaseResult.file`.
    """
    language = language_of(test_id.partition("::")[0])
    if language is None:
        return None
    source = Source(language, file_text.encode(errors="replace"))
    found = definition_of(test_id, source)
    return found.text(source) if found else None
