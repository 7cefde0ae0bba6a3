"""Lines of progress, on standard error."""

import os
import sys
import time

from earnest.core.events import Entry
from earnest.core.state import State
from earnest.text.terminal import printable
from earnest.views.table import Tone, paint
from earnest.views.timeline import timeline

_said_at = time.monotonic()


def say(text: str, tone: Tone = "plain") -> None:
    """While the live grid shows, the line appears above it."""
    global _said_at
    _said_at = time.monotonic()
    try:
        # Not click.echo, which writes past the stand-in that the grid puts in place of `sys.stderr`.
        print(paint(printable(text), tone if sys.stderr.isatty() else "plain"), file=sys.stderr, flush=True)
    except OSError:
        # The pipe or the terminal is closed. That must neither end the work nor change its exit code.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())


def silence() -> float:
    """Seconds since the last line."""
    return time.monotonic() - _said_at


def print_progress(entry: Entry, _: State | None = None) -> None:
    for line in timeline([entry]):
        say(str(line), line.tone)
