"""`earnest roster`: who serves, who is out, and pausing one by hand."""

import time
from typing import Any

import click

from earnest.agents.roster import Roster, effort_for, roles_of
from earnest.agents.roster.policy import Exclusion
from earnest.agents.roster.store import Store
from earnest.app.roster import or_first_installed
from earnest.cli.common import here, json_option, print_json
from earnest.cli.settings import option_flags, overrides_from, settings_for
from earnest.config.problems import unknown
from earnest.config.schema import Executor, priority_for
from earnest.core.phases import ROLES
from earnest.core.summary import iso_time
from earnest.errors import EarnestError
from earnest.text.durations import parse_duration
from earnest.views.table import Column, table


def _roster(flags: dict[str, Any]) -> Roster:
    settings = settings_for(here(), overrides_from(flags), needs_agent=False)
    return Roster(or_first_installed(settings.executors), settings.run.concurrency)


@click.group("roster", invoke_without_command=True)
@option_flags("roster", "executors", "agent")
@json_option
@click.pass_context
def command(context: click.Context, /, as_json: bool, **flags: Any) -> None:
    """Show the executors, their roles, and which of them are unavailable."""
    if context.invoked_subcommand:
        if as_json or any(flags.values()):
            raise click.UsageError(f"Options go after `{context.invoked_subcommand}`.")
        return
    roster = _roster(flags)
    if as_json:
        print_json({"executors": [_entry(roster, executor) for executor in roster.executors]})
    else:
        columns = [Column(heading) for heading in ("ID", "HARNESS", "MODEL", "ROLES", "SLOTS", "STATE")]
        click.echo("\n".join(table(columns, [_row(roster, e) for e in roster.executors], None)))


@command.command()
@click.argument("executor", metavar="ID")
@click.option("--for", "duration", metavar="TIME", help="Such as 30m or 2h. Without it, until `resume`.")
@option_flags("roster")
def pause(executor: str, duration: str | None, **flags: Any) -> None:
    """Give an executor no new calls, in any run or repository."""
    until = None if duration is None else time.time() + parse_duration(duration)
    exclusion = Exclusion(executor, "paused", until)
    _store_of(executor, flags).exclude(exclusion)
    click.echo(f"{executor} is {exclusion}. Calls in progress will finish.")


@command.command()
@click.argument("executor", metavar="ID")
@option_flags("roster")
def resume(executor: str, **flags: Any) -> None:
    """Make an executor available again, after a pause or a usage limit."""
    _store_of(executor, flags).lift(executor)
    click.echo(f"{executor} is available.")


def _store_of(name: str, flags: dict[str, Any]) -> Store:
    """An executor that has served anywhere is known, whatever this folder's settings say."""
    store = Store.of_user()
    if not store.knows(name) and name not in (names := [e.id for e in _roster(flags).executors]):
        raise EarnestError(unknown("executor", name, names), "`earnest roster` lists them.")
    return store


def _entry(roster: Roster, executor: Executor) -> dict[str, Any]:
    out, roles = roster.exclusion_of(executor), roles_of(executor)
    return {
        "id": executor.id,
        "harness": executor.harness,
        "model": executor.model,
        "roles": roles,
        "slots": roster.slots_of(executor),
        "priority": {role: priority_for(executor, role) for role in roles},
        "effort": {role: effort_for(executor, role) for role in roles},
        "state": out.cause if out else "available",
        "until": iso_time(out.until if out else None),
        "message": out.message if out else "",
    }


def _row(roster: Roster, executor: Executor) -> tuple[str, ...]:
    roles = "all" if set(roles_of(executor)) == set(ROLES) else ",".join(roles_of(executor))
    state = str(roster.exclusion_of(executor) or "available")
    slots = str(roster.slots_of(executor))
    return (executor.id, executor.harness, executor.model or "-", roles, slots, state)
