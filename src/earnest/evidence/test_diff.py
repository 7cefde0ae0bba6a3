"""The text of a changed test before and after, as reports show it."""

import difflib
import zlib
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property

from earnest.evidence.change import Edit
from earnest.evidence.rule.inputs import TestDiff
from earnest.evidence.test_files import source_of_test

_MOST_FILES = 5
_MOST_LINES = 30
_LONGEST_WHOLE_TEST = 1500


class TestDiffFinder:
    """Finds a test's text before and after the change."""

    def __init__(self, test_side: Mapping[str, Edit], test_files: Collection[str]) -> None:
        self._test_side, self._test_files = test_side, test_files
        self._regions: dict[str, TestDiff] = {}

    def __call__(self, test: str, file: str) -> TestDiff:
        """The test's own text if that changed; else what changed in its file; else in the other files."""
        edit = self._test_side.get(file)
        if edit is None:
            return self._support
        before = source_of_test(test, edit.before.text) or ""
        after = source_of_test(test, edit.after.text) or ""
        if before == after:
            return self._changed_in(file)
        # A parametrised pytest row does not count as rewritten when only the decorator's other rows change.
        same_body = "def " in before and before.partition("def ")[2] == after.partition("def ")[2]
        is_long = max(len(before), len(after)) > _LONGEST_WHOLE_TEST
        shown = _regions("…", before, after) if is_long else TestDiff(before, after)
        return replace(shown, rewritten=not (same_body and test.endswith("]")))

    @cached_property
    def _support(self) -> TestDiff:
        support = [path for path in self._test_side if path not in self._test_files]
        # Files that were there before come first: they hold the old expectations.
        paths = sorted(support or self._test_side, key=lambda path: not self._test_side[path].before.exists)
        parts = [self._changed_in(path) for path in paths[:_MOST_FILES]]
        return TestDiff("\n".join(part.before for part in parts), "\n".join(part.after for part in parts))

    def _changed_in(self, path: str) -> TestDiff:
        if path not in self._regions:
            edit = self._test_side[path]
            # For a Rust file, show only the change to its tests. A mixed manifest has lost its layout, so use
            # the base's.
            mix = edit.old_tests if path.endswith(".rs") else None
            earlier = mix if isinstance(mix, bytes) else edit.before.content
            self._regions[path] = _regions(f"[{path}]", _readable(earlier), _readable(edit.after.content))
        return self._regions[path]


def _readable(content: bytes | None) -> str:
    if content is None:
        return ""
    if b"\0" in content:
        return f"({len(content)} bytes of binary data, CRC {zlib.crc32(content):08x})"
    return content.decode(errors="replace")


def _regions(heading: str, old_text: str, new_text: str) -> TestDiff:
    old, new = old_text.splitlines(), new_text.splitlines()
    before, after = [heading], [heading]
    groups = difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(1)
    # Pure additions come last, so that new tests do not crowd out a changed expectation.
    for group in sorted(groups, key=lambda group: all(step[0] in ("equal", "insert") for step in group)):
        for _, old_start, old_end, new_start, new_end in group:
            before += old[old_start:old_end]
            after += new[new_start:new_end]
    return TestDiff("\n".join(before[:_MOST_LINES]), "\n".join(after[:_MOST_LINES]))
