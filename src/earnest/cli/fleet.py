"""`--temporal`, which sends a command to a fleet. `status` imports this, so all else is imported on use."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

import click

from earnest.app.runners import CONFIGURED_FLEET, open_runner

if TYPE_CHECKING:
    from earnest.engine.runner import Runner
    from earnest.git.repository import Repository

T = TypeVar("T")

temporal_option = click.option(
    "--temporal",
    is_flag=False,
    flag_value=CONFIGURED_FLEET,
    metavar="[HOST:PORT]",
    help="Use the fleet on this Temporal server; by default, the one under [fleet].",
)


def with_runner(temporal: str | None, repository: Repository, work: Callable[[Runner], Awaitable[T]]) -> T:
    """For a command that starts no issue."""
    from earnest.cli.signals import run_until_signal
    from earnest.views.stderr import say

    async def opened() -> T:
        async with open_runner(repository, temporal, say) as runner:
            return await work(runner)

    return run_until_signal(opened)
