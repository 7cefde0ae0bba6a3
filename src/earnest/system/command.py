"""A program to run, and how it ended."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from earnest.core.record import Record


@dataclass(frozen=True)
class Command:
    """A program to run, with its folder, log and timeout."""

    argv: Sequence[str]
    cwd: Path
    log: Path
    """Both output streams are appended here, redacted."""
    timeout: float
    env: Mapping[str, str] = field(default_factory=dict)
    """Added to the allow-listed environment."""
    stdin: bytes = b""
    writable: Sequence[Path] = ()
    """All that the sandbox lets it write, besides caches and a temporary folder of its own."""
    on_line: Callable[[str], None] | None = None
    """Called with each redacted line of standard output."""
    on_long_line: Callable[[str], None] | None = None
    """Called instead, with its start, for a line that is too long to read."""
    readable: Sequence[Path] = ()
    """Credentials that it needs, and that the sandbox would otherwise hide."""
    hosts: Sequence[str] = ()
    """What it may reach under an allow-list, besides what all commands may."""
    serves: int | None = None
    """A loopback port on which other commands must be able to reach it."""
    temporary: Sequence[Path] = ()
    """Folders to remove when it has ended, even if that is after Earnest was killed."""


class Finished(Record, frozen=True):
    """How a command ended."""

    exit_code: int
    """128 + the signal if one ended it. Never 0 after a timeout."""
    timed_out: bool
    seconds: float
    tail: str
    """The last few kilobytes of both streams."""
    stderr_tail: str
