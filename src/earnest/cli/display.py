"""How a command that runs agents shows its progress."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from earnest.cli.settings import Command
from earnest.journal.journal import Journal
from earnest.views.progress import print_progress


def display_flags(command: Command) -> Command:
    return command


@asynccontextmanager
async def displaying(journal: Journal) -> AsyncIterator[None]:
    journal.subscribe(print_progress)
    yield
