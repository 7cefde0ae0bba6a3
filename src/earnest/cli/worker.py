"""`earnest worker`."""

import sys
from functools import partial
from typing import Any

import anyio
import click

from earnest.app.extras import require_extra
from earnest.app.runners import fleet_at
from earnest.app.settings import load_run_settings
from earnest.cli.common import here, sole_process
from earnest.cli.fleet import temporal_option
from earnest.cli.settings import option_flags, overrides_from, settings_for
from earnest.cli.signals import stopping_signals
from earnest.errors import EarnestError, first_cause
from earnest.fleet.messages import OWN_OPTIONS
from earnest.git.repository import Repository
from earnest.journal.log_rotation import keep_rotating
from earnest.views.stderr import print_progress, say


@click.command("worker")
@temporal_option
@option_flags(*OWN_OPTIONS)
def command(temporal: str | None, **flags: Any) -> None:
    """Work on a fleet's issues, in this clone and with this machine's agents and credentials.

    On SIGTERM or Ctrl-C it finishes the steps under way and hands their issues on. A second signal cuts
    those steps short.
    """
    require_extra("fleet")
    repository, overrides = here(), overrides_from(flags)
    with sole_process(repository, "worker", "Raise its --concurrency, or use another clone."):
        sys.exit(128 + anyio.run(_serve, temporal, repository, overrides))


async def _serve(temporal: str | None, repository: Repository, overrides: dict[str, Any]) -> int:
    """Gives the signal that ended it."""
    from earnest.fleet.assignment import Host
    from earnest.fleet.worker import FleetWorker, worker_name

    name = worker_name(repository)
    fleet = await fleet_at(temporal, repository, settings_for(repository, overrides), name)
    settings = partial(load_run_settings, repository, overrides, lambda already_said: None)
    worker = FleetWorker(Host(fleet, name, repository, settings, say, print_progress))
    await worker.check()
    with anyio.open_signal_receiver(*stopping_signals()) as signals:
        received: list[int] = []

        async def listen() -> None:
            received.append(await anext(signals))
            worker.drain()
            say("Finishing the steps under way. Another signal cuts them short.")
            await anext(signals)
            worker.stop()

        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(listen)
                tasks.start_soon(keep_rotating, repository.state_dir)
                await worker.serve()
                tasks.cancel_scope.cancel()
        except* EarnestError as group:
            raise first_cause(group) from None
    return received[0]
