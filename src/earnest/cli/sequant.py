"""What scripts that were written for sequant expect of `run`."""

from collections.abc import Iterator
from contextlib import contextmanager

from earnest.cli.settings import Command
from earnest.engine.engine import Engine


def sequant_flags(command: Command) -> Command:
    return command


@contextmanager
def sequant_outputs(engine: Engine) -> Iterator[None]:
    yield
