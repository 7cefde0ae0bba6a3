"""Ctrl-C for the commands that only look on, and have nothing to unwind."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def until_interrupted() -> Iterator[None]:
    """Left to itself, click would print "Aborted!", as if the run had been, and exit with 1."""
    try:
        yield
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
