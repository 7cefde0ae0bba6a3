"""Pairs the tests of the changed files with their old forms."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.evidence.syntax.definitions import Definition, definition_of, definitions_in
from earnest.evidence.syntax.literals import Value
from earnest.evidence.syntax.source import Source, first_line, last_line
from earnest.evidence.test_edits.assertions import tokens_of


@dataclass(frozen=True)
class EditedTest:
    """A test that the change added or altered."""

    file: ChangedFile
    source: Source
    new: Definition
    old: Definition | None
    """The test of that name in the file's old version."""

    @property
    def id(self) -> str:
        separator = " > " if self.source.language.family == "javascript" else "::"
        return f"{self.file.path}::{separator.join(self.new.names)}"


class EditedTests:
    """The tests that a change added or altered, and where those that it removed have gone."""

    def __init__(self, files: Sequence[ChangedFile]) -> None:
        self.files = {file.path: file for file in files if file.may_hold_tests}

    @cached_property
    def all(self) -> list[EditedTest]:
        return [test for file in self.files.values() if file.after for test in _edited(file, file.after)]

    def new_place(self, test_id: str, passing: Collection[str]) -> str | None:
        """The id of a new, passing test with the same body as this old one, if there is any."""
        file = self.files.get(test_id.partition("::")[0])
        old = definition_of(test_id, file.before) if file and file.before else None
        if old is None or old.body is None:
            return None
        row = _row(test_id, old)
        same_body = self._new_by_body.get(tokens_of(old.body), [])
        for test in sorted(same_body, key=lambda test: test.new.name != old.name):
            for other in passing:
                is_near = other.startswith(f"{test.file.path}::") and _row(other, test.new) == row
                if is_near and definition_of(other, test.source) == test.new:
                    return other
        return None

    def was_moved(self, test: EditedTest) -> bool:
        """Whether it has the body of a test that the change removed."""
        return test.new.body is not None and tokens_of(test.new.body) in self._removed_bodies

    @cached_property
    def _removed_bodies(self) -> set[tuple[Value, ...]]:
        bodies = set()
        for file in self.files.values():
            kept = {one.names for one in definitions_in(file.after)} if file.after else set()
            old = definitions_in(file.before) if file.before else ()
            bodies |= {tokens_of(one.body) for one in old if one.body and one.names not in kept}
        return bodies

    @cached_property
    def _new_by_body(self) -> dict[tuple[Value, ...], list[EditedTest]]:
        found: dict[tuple[Value, ...], list[EditedTest]] = {}
        for test in self.all:
            if test.new.body and (test.old is None or test.file.moved):
                found.setdefault(tokens_of(test.new.body), []).append(test)
        return found


def _edited(file: ChangedFile, source: Source) -> Iterator[EditedTest]:
    old = dict(_numbered(definitions_in(file.before))) if file.before else {}
    for key, test in _numbered(definitions_in(source)):
        before = old.get(key)
        if test.is_test and (before is None or file.moved or _differs(file, test, before)):
            yield EditedTest(file, source, test, before)


def _differs(file: ChangedFile, new: Definition, old: Definition) -> bool:
    lines = range(first_line(new.first), last_line(new.node) + 1)
    old_length = last_line(old.node) + 1 - first_line(old.first)
    return len(lines) != old_length or not file.added_lines.isdisjoint(lines)


def _numbered(tests: Sequence[Definition]) -> Iterator[tuple[tuple[tuple[str, ...], int], Definition]]:
    """Keys each test by its names and occurrence, since JavaScript allows two tests to have one title."""
    seen: Counter[tuple[str, ...]] = Counter()
    for test in tests:
        seen[test.names] += 1
        yield (test.names, seen[test.names]), test


def _row(test_id: str, definition: Definition) -> str:
    """What follows the function's name in the id of a table's row, such as `[de-19]`."""
    _, name, row = test_id.partition("::")[2].rpartition(definition.name)
    return row if name else ""
