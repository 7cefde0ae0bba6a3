"""How a command that runs agents shows its progress."""

from __future__ import annotations

import json
import logging
import os
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
import click

from earnest.cli.settings import Command
from earnest.core.errors import EarnestError
from earnest.core.events import Entry
from earnest.journal.journal import Journal
from earnest.journal.rotation import ROTATE_SECONDS, rotate_if_due
from earnest.system.files import writing
from earnest.views.display import Display
from earnest.views.events import public_event
from earnest.views.grid import FRAME_SECONDS

if TYPE_CHECKING:
    from earnest.views.live import LiveGrid

_log = logging.getLogger(__name__)


@dataclass
class _Wishes:
    quiet: bool = False
    verbose: bool = False
    no_tui: bool = False
    events: Path | None = None


def display_flags(command: Command) -> Command:
    """The values stay on click's context, so the command needs no parameters for them."""
    flags = [
        _flag("-s", "--quiet", is_flag=True, help="Show only a heartbeat, and warn of a stall."),
        _flag("-v", "--verbose", is_flag=True, help="Also show what the agents say and do."),
        _flag("--no-tui", is_flag=True, help="Plain lines instead of the live grid."),
        _flag(
            "--events",
            type=click.Path(dir_okay=False, readable=False, path_type=Path),
            help="Append each event to this file, as a line of JSON.",
        ),
    ]
    for flag in reversed(flags):
        command = flag(command)
    return command


def _flag(*names: str, **settings: object) -> Callable[[Command], Command]:
    return click.option(*names, expose_value=False, callback=_remember, **settings)  # type: ignore[arg-type]


def _remember(context: click.Context, flag: click.Parameter, value: object) -> None:
    wishes = context.meta.setdefault(__name__, _Wishes())
    setattr(wishes, flag.name or "", value)
    if context.resilient_parsing:
        return
    if wishes.quiet and wishes.verbose:
        raise click.UsageError("--quiet and --verbose cannot be combined.")
    if value == Path("-"):
        raise click.BadParameter("standard output is for the result. Name a file, a pipe or /dev/fd/N.")


@asynccontextmanager
async def displaying(journal: Journal) -> AsyncIterator[None]:
    context = click.get_current_context(silent=True)
    wishes: _Wishes = context.meta.get(__name__, _Wishes()) if context else _Wishes()
    dry_run = bool(context and context.params.get("dry_run"))
    with _event_writers(None if dry_run else wishes.events) as copies:
        display = Display(
            journal, grid=_grid(wishes), quiet=wishes.quiet, verbose=wishes.verbose, copies=copies
        )
        journal.subscribe(display.hear)
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_keep_showing, display)
                if not dry_run:
                    tasks.start_soon(_keep_rotating, journal.database.path.parent)
                yield
                tasks.cancel_scope.cancel()
        finally:
            with _contained("Progress cannot be shown"):
                display.close()


def _grid(wishes: _Wishes) -> LiveGrid | None:
    can_draw = sys.stderr.isatty() and os.environ.get("TERM") not in ("dumb", "unknown")
    if wishes.quiet or wishes.no_tui or not can_draw:
        return None
    from earnest.views.live import LiveGrid  # Deferred: rich is slow to import.

    return LiveGrid()


@contextmanager
def _event_writers(path: Path | None) -> Iterator[list[Callable[[Entry], None]]]:
    if path is None:
        yield []
        return
    with writing(path):
        file = FileIO(path, "a")

    def write(entry: Entry) -> None:
        if not file.closed and (event := public_event(entry)):
            try:
                # Unbuffered and in one piece, so that readers and other writers see whole lines.
                file.write(f"{json.dumps(event.as_json())}\n".encode())
            except OSError as error:
                file.close()
                _log.warning("No more events go to %s: %s.", path, error.strerror)

    with file:
        yield [write]


async def _keep_showing(display: Display) -> None:
    with _contained("Progress cannot be shown"):
        while True:
            await anyio.sleep(FRAME_SECONDS)
            display.tick(time.time())


async def _keep_rotating(state_dir: Path) -> None:
    with _contained("Old logs cannot be removed"):
        while True:
            await anyio.to_thread.run_sync(rotate_if_due, state_dir)
            await anyio.sleep(ROTATE_SECONDS)


@contextmanager
def _contained(what: str) -> Iterator[None]:
    """A closed terminal or an unreadable log must not end the work."""
    try:
        yield
    except (OSError, EarnestError) as error:
        _log.warning("%s: %s", what, error)
