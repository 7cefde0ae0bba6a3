"""`earnest abort`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import anyio
import click

from earnest.cli.common import here, json_option, known_summary, print_json
from earnest.cli.completion import complete_issue
from earnest.cli.fleet import named_or_all, temporal_option, with_runner
from earnest.core.summary import ACTIVE, Summary
from earnest.engine.abort import abort
from earnest.engine.context import process_registry
from earnest.errors import EarnestError
from earnest.journal.journal import Journal
from earnest.system.launcher import Launcher
from earnest.views.summaries import summaries_json, summaries_text

if TYPE_CHECKING:
    from earnest.fleet.client import FleetRunner

_ROUND_TRIP = 10
"""Seconds more for a fleet, in which the request reaches a worker and its answer comes back."""


@click.command("abort")
@click.argument("issues", nargs=-1, shell_complete=complete_issue)
@click.option("--grace", type=click.IntRange(0), default=10, help="Seconds to wait before insisting.")
@temporal_option
@json_option
def command(issues: tuple[str, ...], grace: int, temporal: str | None, as_json: bool) -> None:
    """Stop running issues (all, if none is named), keeping their work.

    Other issues of the same run go on. `earnest resume` picks a stopped one up again.
    """
    stopped = _abort_here(issues, grace) if temporal is None else _abort_on_fleet(temporal, issues, grace)
    if as_json:
        print_json(summaries_json(stopped))
    else:
        click.echo(summaries_text(stopped) or "Nothing to stop.")
    sys.exit(1 if any(summary.state in ACTIVE for summary in stopped) else 0)


def _abort_here(issues: Sequence[str], grace: int) -> list[Summary]:
    repository = here()
    with Journal(repository.state_dir) as journal:
        named = [known_summary(journal.summaries, issue) for issue in issues]
        if away := next((summary for summary in named if summary.fleet), None):
            raise EarnestError(f"Issue {away.id} belongs to a fleet.", f"Add `--temporal {away.fleet}`.")
        running = [
            s.id for s in named or journal.summaries.in_states(ACTIVE) if s.state in ACTIVE and not s.fleet
        ]
        stubborn = abort(journal, running, grace)
        orphans = anyio.run(Launcher(registry=process_registry(repository)).end_orphans)
        stopped = [known_summary(journal.summaries, issue) for issue in running]
    if orphans:
        click.echo(f"Ended {orphans} processes that had outlived their run.", err=True)
    if stubborn:
        click.echo(f"Still held: {', '.join(stubborn)}. `earnest locks` shows by whom.", err=True)
    return stopped


def _abort_on_fleet(temporal: str, issues: Sequence[str], grace: int) -> list[Summary]:
    async def work(runner: FleetRunner) -> list[Summary]:
        running = [summary.id for summary in await named_or_all(runner, issues) if summary.state in ACTIVE]
        if late := await runner.abort(running, grace + _ROUND_TRIP):
            click.echo(f"Not stopped yet: {', '.join(late)}. The server keeps the request.", err=True)
        return await runner.summaries(running)

    return with_runner(temporal, here(), work)
