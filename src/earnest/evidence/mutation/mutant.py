"""One deliberate fault in one file."""

import textwrap
from enum import IntEnum

from earnest.core.record import Record


class Fault(IntEnum):
    """The ways of breaking code, most severe first."""

    NEVER = 0
    DELETE = 1
    REVERT = 2
    RESULT = 3
    ALWAYS = 4
    OPERAND = 5
    OPERATOR = 6
    BOUNDARY = 7
    VALUE = 8


_DESCRIPTIONS = {
    Fault.NEVER: "this condition is always false",
    Fault.DELETE: "this statement is deleted",
    Fault.REVERT: "this edit is undone",
    Fault.RESULT: "an empty value is returned here",
    Fault.ALWAYS: "this condition is always true",
    Fault.OPERAND: "part of this expression is left out",
    Fault.OPERATOR: "this operator is changed",
    Fault.BOUNDARY: "this comparison is off by one",
    Fault.VALUE: "this value is changed",
}


class Replacement(Record, frozen=True):
    """New text for the bytes of a file from `start` to `end`."""

    fault: Fault
    start: int
    end: int
    shown: str
    built: str | None = None
    """What is written instead, where `shown` would not compile because it leaves a name unused."""
    related: tuple[int, ...] = ()
    """Other lines whose mutants would only repeat the finding if this one survives."""


class Mutant(Record, frozen=True):
    """A replacement, with the changed line that it is reported on."""

    path: str
    line: int
    replacement: Replacement

    @property
    def description(self) -> str:
        return f"Every test still passes when {_DESCRIPTIONS[self.replacement.fault]}."

    def applied_to(self, content: bytes) -> bytes:
        edit = self.replacement
        return content[: edit.start] + (edit.built or edit.shown).encode() + content[edit.end :]

    def excerpts(self, content: bytes) -> tuple[str, str]:
        """The mutated lines, before and after the mutation."""
        edit = self.replacement
        head = content[: edit.start].rpartition(b"\n")[2]
        tail = content[edit.end :].partition(b"\n")[0]
        before, after = (
            head + middle + tail for middle in (content[edit.start : edit.end], edit.shown.encode())
        )
        return _plain(before), _plain(after)


def _plain(lines: bytes) -> str:
    return textwrap.dedent(lines.decode(errors="replace").replace("\r", "")).rstrip()
