"""Picks the local or the fleet's runner. `status` imports this, so all else is imported on use."""

from __future__ import annotations

import os
import re
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from earnest.errors import EarnestError

if TYPE_CHECKING:
    from earnest.config.schema import Settings
    from earnest.engine.context import RunContext
    from earnest.engine.runner import Runner
    from earnest.fleet.connection import Fleet
    from earnest.git.repository import Repository

CONFIGURED_FLEET = "[fleet]"
"""In place of an address: the one in the configuration."""
_ADDRESS = re.compile(r"([\w.-]+|\[[0-9a-fA-F:]+\]):(?P<port>[0-9]{1,5})")


async def runner_for(context: RunContext, temporal: str | None, purpose: str = "run") -> Runner:
    """The runner to use. `temporal` is a fleet's address, or None for this machine."""
    if temporal is None:
        from earnest.engine.local_runner import LocalRunner

        return LocalRunner(context, purpose)
    fleet = await fleet_at(temporal, context.repository, context.settings)
    from earnest.fleet.client import FleetRunner

    return FleetRunner(fleet, context)


@asynccontextmanager
async def open_runner(
    repository: Repository, temporal: str | None, notify: Callable[[str], None]
) -> AsyncIterator[Runner]:
    """A runner for commands that start no issue. Locally it reads no configuration, which may be broken."""
    from earnest.app.settings import load_run_settings
    from earnest.config.schema import Settings
    from earnest.engine.context import open_context

    settings = (
        Settings() if temporal is None else load_run_settings(repository, {}, notify, needs_agent=False)
    )
    async with open_context(repository, settings, notify) as context:
        yield await runner_for(context, temporal)


async def fleet_at(named: str | None, repository: Repository, settings: Settings, name: str = "") -> Fleet:
    from earnest.app.extras import require_extra

    require_extra("fleet")
    address = settings.fleet.address if named in (None, CONFIGURED_FLEET) else named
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
