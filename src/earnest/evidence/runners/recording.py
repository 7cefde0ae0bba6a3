"""What the shim keeps of a `go test` or `cargo test`: a header, the output, and a line for the exit."""

from collections.abc import Iterator
from pathlib import Path

from earnest.core.record import Record

EXITED = "EARNEST: exited"
_LONGEST_LINE = 1 << 20


class Header(Record, frozen=True):
    """The first line of a recording: where the command ran."""

    cwd: str
    modules: dict[str, str] = {}
    """The folder of each Go module."""


def lines_of(recording: Path) -> Iterator[str]:
    with recording.open(encoding="utf-8", errors="replace", newline="\n") as file:
        while line := file.readline(_LONGEST_LINE):
            yield line.rstrip("\r\n")
