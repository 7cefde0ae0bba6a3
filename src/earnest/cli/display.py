"""How a command that runs agents shows its progress."""

from __future__ import annotations

import os
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anyio
import click

from earnest.cli.settings import Command
from earnest.journal.journal import Journal
from earnest.journal.log_rotation import keep_rotating
from earnest.views.progress import Display

if TYPE_CHECKING:
    from earnest.views.live import LiveGrid


def kept_flag(*names: str, **settings: Any) -> Callable[[Command], Command]:
    """A flag whose value is left for `flags_given`, so that the command needs no parameter for it."""

    def keep(context: click.Context, flag: click.Parameter, value: object) -> None:
        context.meta.setdefault(__name__, {})[flag.name] = value

    return click.option(*names, expose_value=False, callback=keep, **settings)


def flags_given() -> dict[str, Any]:
    """Those of the running command, kept or not."""
    context = click.get_current_context(silent=True)
    return context.params | context.meta.get(__name__, {}) if context else {}


def display_flags(command: Command, has_events: bool = True) -> Command:
    file = click.Path(dir_okay=False, readable=False, path_type=Path)
    flags = [
        kept_flag("-s", "--quiet", is_flag=True, help="Show only a heartbeat, and warn of a stall."),
        kept_flag("-v", "--verbose", is_flag=True, help="Also show what the agents say and do."),
        kept_flag("--no-tui", is_flag=True, help="Plain lines instead of the live grid."),
        kept_flag(
            "--events",
            type=file,
            hidden=not has_events,
            help="Append each event to this file, as a line of JSON.",
        ),
    ]
    for flag in reversed(flags):
        command = flag(command)
    return command


@asynccontextmanager
async def displaying(journal: Journal) -> AsyncIterator[None]:
    flags = flags_given()
    quiet, verbose, events = flags.get("quiet", False), flags.get("verbose", False), flags.get("events")
    if quiet and verbose:
        raise click.UsageError("--quiet and --verbose cannot be combined.")
    if events == Path("-"):
        raise click.UsageError("Standard output is for the result. Give --events a file or /dev/fd/N.")
    with ExitStack() as stack:
        copy = None
        if events and not flags.get("dry_run"):
            from earnest.views.events import EventFile

            copy = stack.enter_context(closing(EventFile(events))).add
        grid = None if quiet or flags.get("no_tui") else _grid()
        display = stack.enter_context(closing(Display(journal, grid, quiet, verbose, copy)))
        journal.subscribe(display.on_entry)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(display.keep_showing)
            if not flags.get("dry_run"):
                tasks.start_soon(keep_rotating, journal.database.path.parent)
            yield
            tasks.cancel_scope.cancel()


def _grid() -> LiveGrid | None:
    if not sys.stderr.isatty() or os.environ.get("TERM") in ("dumb", "unknown"):
        return None
    from earnest.views.live import LiveGrid  # Deferred: rich is slow to import.

    return LiveGrid()
