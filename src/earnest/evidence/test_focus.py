"""Chooses the single tests that a mixed tree must run, when a file's edits are all inside its tests."""

import re
import sys
from collections.abc import Mapping

from msgspec.structs import replace

from earnest.evidence.change import Edit
from earnest.evidence.rule.check_outcome import CheckOutcome
from earnest.evidence.runners.focus import Focus
from earnest.evidence.syntax.definitions import Definition, definition_of, definitions_in
from earnest.evidence.syntax.languages import language_of
from earnest.evidence.syntax.source import Source, parts_of, text_of

_CAN_FOCUS = {"pytest", "unittest", "node", "jest", "vitest", "go", "cargo"}
# Below both thresholds, the extra run that confirms a focused result costs about what focusing saves.
_FEWEST_TESTS_SPARED = 10
_FEWEST_SECONDS = 5


def focus_for(
    files: tuple[str, ...], edits: Mapping[str, Edit], mine: CheckOutcome, theirs: CheckOutcome, *, old: bool
) -> Focus | None:
    """The tests in these files whose result the change may affect. None means: run the whole files.

    `mine` is the run that has the mixed tree's tests, and `theirs` the run that has its source. `old` says
    that `mine` has the base's tests.
    """
    if mine.runner not in _CAN_FOCUS or theirs.runner != mine.runner or mine.broken or theirs.broken:
        return None
    chosen: dict[str, str] = {}
    for file in files:
        tests = [test for test, case in mine.tests.items() if case.file == file]
        edited = _edited_tests(file, edits[file], tests, old) if file in edits else set()
        if edited is None:
            return None
        chosen |= {test: file for test in tests if test in edited or theirs.status(test) != mine.status(test)}
    spared = len(mine.tests) - len(chosen)
    pays = spared >= _FEWEST_TESTS_SPARED or (spared and mine.seconds >= _FEWEST_SECONDS)
    return Focus(chosen, bail=False) if pays else None


def is_whole(focus: Focus, seen: CheckOutcome) -> bool:
    """Whether the run gave an answer for each test in focus."""
    answered = (
        test in seen.tests or seen.build_error(file) is not None for test, file in focus.tests.items()
    )
    return all(answered) and not (seen.trouble or seen.has_unexplained_failure)


def failed_alone(seen: CheckOutcome, mine: CheckOutcome) -> list[str]:
    """The failures that may be due to running without the other tests that `mine` ran beside them."""
    failed = [test for test in seen.with_status("failed") if mine.status(test) == "passed"]
    files = {seen.tests[test].file for test in failed}
    # The tests of a Go package or a Rust crate share one process.
    neighbours = (
        t for t, case in mine.tests.items() if case.file in files or case.file.endswith((".go", ".rs"))
    )
    return failed if any(test not in seen.tests for test in neighbours) else []


def with_the_rest(focus: Focus, seen: CheckOutcome, mine: CheckOutcome, theirs: CheckOutcome) -> CheckOutcome:
    """Completes a focused run: each unchanged test gets the result that it had on the same source."""
    files = focus.files or ()
    rest = {
        test: theirs.tests[test]
        for test, case in mine.tests.items()
        if case.file in files and test not in focus.tests and seen.build_error(case.file) is None
    }
    return replace(seen, tests=rest | seen.tests, files=files)


def _edited_tests(file: str, edit: Edit, tests: list[str], old: bool) -> set[str] | None:
    """The ids of the edited tests. None if the edit also changes code outside single tests."""
    if not (edit.before.exists and edit.after.exists):
        return set(tests)
    language = language_of(file)
    earlier = edit.old_tests if isinstance(edit.old_tests, bytes) else edit.before.content
    if language is None or earlier is None or edit.after.content is None:
        return None
    before, after = Source(language, earlier), Source(language, edit.after.content)
    removed, added = _only_in(before, after), _only_in(after, before)
    if before.root.has_error or after.root.has_error or not _only_imports_more(before, after):
        return None
    if _around(before, removed) != _around(after, added):
        return None
    source, edited = (before, removed) if old else (after, added)
    if any(_is_called(test, source) for test in edited):
        return None
    return {test for test in tests if edited and definition_of(test, source) in (*edited, None)}


def _only_in(source: Source, other: Source) -> list[Definition]:
    theirs = {(one.names, one.text(other)) for one in definitions_in(other)}
    return [
        one for one in definitions_in(source) if one.is_test and (one.names, one.text(source)) not in theirs
    ]


def _around(source: Source, tests: list[Definition]) -> list[bytes]:
    """The lines outside these tests and Python's imports."""
    spans = [(test.first.start_byte, test.node.end_byte) for test in tests]
    if source.language.family == "python":
        spans += [(node.start_byte, node.end_byte) for node in parts_of(source.root) if "import" in node.type]
    content = bytearray(source.content)
    for start, end in spans:
        content[start:end] = b"\n" * (end - start)
    return [bytes(line.rstrip()) for line in content.split(b"\n") if line.strip(b" \t\r;")]


def _only_imports_more(before: Source, after: Source) -> bool:
    """Whether the imports only gain names that the file did not use, from modules with no new effects."""
    old, new = _imports(before), _imports(after)
    loaded = {module for module, _ in old} | sys.stdlib_module_names | {"pytest"}
    words = set(re.findall(r"\w+", before.content.decode(errors="replace")))
    return [entry for entry in new if entry in old] == old and all(
        module in loaded and module != "__future__" and name != "*" and name.split()[-1] not in words
        for module, name in set(new) - set(old)
    )


def _imports(source: Source) -> list[tuple[str, str]]:
    """Each name that a Python file imports at its top level, with its module."""
    found = []
    for node in parts_of(source.root) if source.language.family == "python" else ():
        if "import" in node.type:
            origin = (
                "__future__" if "future" in node.type else text_of(node.child_by_field_name("module_name"))
            )
            names = [text_of(name) for name in node.children_by_field_name("name")] or ["*"]
            found += [(origin or name.split()[0], name) for name in names]
    return found


def _is_called(test: Definition, source: Source) -> bool:
    """Whether the name occurs again: another test may call this one, or have the same name."""
    mentions = re.findall(rf"\b{re.escape(test.name)}\(", source.content.decode(errors="replace"))
    return len(mentions) > 1
