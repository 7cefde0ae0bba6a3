"""One file of a change: its two versions, the lines that differ, and what part of the project it is."""

import difflib
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from earnest.evidence.syntax.executable import statement_lines
from earnest.evidence.syntax.languages import Language
from earnest.evidence.syntax.rust_items import items_for_tests
from earnest.evidence.syntax.source import Source, first_line, last_line, lines_of, walk

Role = Literal["source", "test", "generated", "other"]
"""`other` is examples, benchmarks, docs, and whatever is not a program's source."""

# Diffing is quadratic, so above this size difflib ignores the most common lines.
_MOST_LINES_COMPARED_EXACTLY = 1500


@dataclass(frozen=True)
class Hunk:
    """Lines of the old version, and the lines of the new one that replace them. Either may be empty."""

    before: range
    after: range


@dataclass(frozen=True)
class ChangedFile:
    """A file that a change adds, alters or deletes. Lines are numbered from 1."""

    path: str
    language: Language | None
    role: Role
    before: Source | None = None
    """The old version (a renamed file's old content). None for a new file, or without a grammar."""
    after: Source | None = None
    """None for a deleted file, where there is no grammar, and where the file is too large."""
    unread: str = ""
    """Why the new version could not be read, if that is so."""
    moved: bool = False
    """It is new at this path, and has most of the lines of a file that the change deletes."""
    new_data: str = ""
    """The text of a small data file that the change adds."""

    @property
    def shipped(self) -> bool:
        return self.role == "source"

    @property
    def is_newly_generated(self) -> bool:
        """Whether the file is new and claims to be generated, which nothing on the base confirms."""
        return self.role == "generated" and self.after is not None and self.before is None

    @property
    def may_hold_tests(self) -> bool:
        return self.language is not None and (self.role == "test" or self.language.family == "rust")

    @cached_property
    def hunks(self) -> tuple[Hunk, ...]:
        if self.unread:
            return ()
        old, new = (source.lines if source else [] for source in (self.before, self.after))
        start = _common_start(old, new)
        end = _common_start(old[start:][::-1], new[start:][::-1])
        old, new = old[start : len(old) - end], new[start : len(new) - end]
        matcher = difflib.SequenceMatcher(None, old, new, autojunk=len(new) > _MOST_LINES_COMPARED_EXACTLY)
        first = start + 1
        return tuple(
            Hunk(range(first + old_from, first + old_to), range(first + new_from, first + new_to))
            for tag, old_from, old_to, new_from, new_to in matcher.get_opcodes()
            if tag != "equal"
        )

    @cached_property
    def added_lines(self) -> frozenset[int]:
        """The new version's lines that were added or altered."""
        return frozenset(line for hunk in self.hunks for line in hunk.after)

    @cached_property
    def shipped_lines(self) -> frozenset[int]:
        """The added lines of shipped source. Rust's inline tests are left out."""
        if not (self.shipped and self.after):
            return frozenset()
        tests = items_for_tests(self.after.root) if self.after.language.family == "rust" else ()
        return self.added_lines.difference(
            *(range(first_line(t.first), last_line(t.node) + 1) for t in tests)
        )

    @cached_property
    def executable_lines(self) -> dict[int, int]:
        """The shipped lines that hold code which runs, each with the first line of its statement."""
        if not (self.after and self.shipped_lines) or self.problem:
            return {}
        return statement_lines(self.after, self.shipped_lines)

    @cached_property
    def problem(self) -> str:
        """Why the changed lines cannot be analysed. A syntax error elsewhere in the file does no harm."""
        if self.unread or not (self.after and self.after.root.has_error):
            return self.unread
        for node in walk(self.after.root, lambda node: node.has_error):
            if node.is_error and (lines := self.added_lines.intersection(lines_of(node))):
                return f"Line {min(lines)} could not be parsed as {self.after.language.name}."
        return ""


def _common_start(old: list[str], new: list[str]) -> int:
    differing = (index for index, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))
