"""`--temporal`, which sends a command to a fleet. `status` imports this, so all else is imported on use."""

from __future__ import annotations

import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, TypeVar

import click

from earnest.core.summary import Summary
from earnest.errors import EarnestError

if TYPE_CHECKING:
    from earnest.config.schema import Settings
    from earnest.engine.context import RunContext
    from earnest.fleet.client import FleetRunner
    from earnest.fleet.connection import Fleet
    from earnest.git.repository import Repository

T = TypeVar("T")

_CONFIGURED = "[fleet]"
_ADDRESS = re.compile(r"([\w.-]+|\[[0-9a-fA-F:]+\]):(?P<port>[0-9]{1,5})")

temporal_option = click.option(
    "--temporal",
    is_flag=False,
    flag_value=_CONFIGURED,
    metavar="[HOST:PORT]",
    help="Use the fleet on this Temporal server; by default, the one under [fleet].",
)


async def fleet_at(flag: str | None, repository: Repository, settings: Settings, name: str = "") -> Fleet:
    from earnest.cli.extras import require_extra

    require_extra("fleet")
    address = settings.fleet.address if flag in (None, _CONFIGURED) else flag
    if address is None:
        raise EarnestError(
            "No Temporal server is named.", "Give `--temporal HOST:PORT`, or set `address` under [fleet]."
        )
    if not (found := _ADDRESS.fullmatch(address)) or not 0 < int(found["port"]) < 1 << 16:
        raise EarnestError(
            f"{address!r} is not the address of a Temporal server.",
            "Give HOST:PORT, such as localhost:7233. A bare --temporal goes after the issues.",
        )
    from earnest.fleet.connection import connect

    return await connect(repository, settings, address, name or os.uname().nodename)


async def runner_at(flag: str, context: RunContext) -> FleetRunner:
    fleet = await fleet_at(flag, context.repository, context.settings)
    from earnest.fleet.client import FleetRunner

    return FleetRunner(fleet, context)


def with_runner(flag: str, repository: Repository, work: Callable[[FleetRunner], Awaitable[T]]) -> T:
    """For a command that starts no issue."""
    from earnest.cli.settings import settings_for
    from earnest.cli.signals import run_until_signal
    from earnest.engine.context import open_context
    from earnest.views.stderr import say

    async def connected() -> T:
        async with open_context(repository, settings_for(repository, needs_agent=False), say) as context:
            return await work(await runner_at(flag, context))

    return run_until_signal(connected)


async def named_or_all(runner: FleetRunner, references: Sequence[str]) -> list[Summary]:
    from earnest.trackers.references import issue_id

    issues = [issue_id(reference) for reference in references]
    found = await runner.summaries(issues or None)
    if unknown := [issue for issue in issues if issue not in {summary.id for summary in found}]:
        raise EarnestError(
            f"The fleet has not run {', '.join(unknown)}.",
            f"`earnest status --temporal {runner.fleet.address}` lists the issues that it has.",
        )
    return found


@asynccontextmanager
async def attached(runner: FleetRunner) -> AsyncIterator[None]:
    """Locally Ctrl-C stops the work, so say that here it does not."""
    import anyio

    try:
        yield
    except anyio.get_cancelled_exc_class():
        stop = f"earnest abort --temporal {runner.fleet.address}"
        runner.context.notify(
            f"What was submitted goes on. The same command attaches again; `{stop}` stops it."
        )
        raise
