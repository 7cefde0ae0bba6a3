"""What the shim keeps of a `go test` or `cargo test`: a header, the output, and a line for the exit."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from earnest.core.record import Record

EXITED = "EARNEST: exited"
_LONGEST_LINE = 1 << 20
_Shape = TypeVar("_Shape")


class Header(Record, frozen=True):
    """The first line of a recording: where the command ran."""

    cwd: str
    modules: dict[str, str] = {}
    """The folder of each Go module."""


def lines_of(recording: Path) -> Iterator[str]:
    with recording.open(encoding="utf-8", errors="replace", newline="\n") as file:
        while line := file.readline(_LONGEST_LINE):
            yield line.rstrip("\r\n")


def decoded(line: str, shape: type[_Shape]) -> _Shape | None:
    """The line decoded as `shape`, or None for plain text, which Go and Cargo mix into their JSON."""
    try:
        return msgspec.json.decode(line, type=shape) if line.startswith("{") else None
    except msgspec.DecodeError:
        return None
