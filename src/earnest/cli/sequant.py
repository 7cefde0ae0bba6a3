"""What scripts that were written for sequant expect of `run`. An ordinary run imports none of it."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import anyio
import click

from earnest.cli.settings import Command
from earnest.core.errors import EarnestError
from earnest.engine.engine import Engine
from earnest.forges.references import issue_id
from earnest.system.files import writing
from earnest.views.progress import say

if TYPE_CHECKING:
    from earnest.compat.sequant.progress import ProgressLines
    from earnest.compat.sequant.run_log import RunLog

_RUNS_CHECKS = "Earnest runs the repository's checks itself."
_NOT_NEEDED = {
    "--smart-tests": _RUNS_CHECKS,
    "--no-smart-tests": _RUNS_CHECKS,
    "--resume": "running the same command again always goes on from where it stopped.",
    "--qa-gate": "in a chain, each issue always waits until the one before is delivered.",
    "--isolate-parallel": "each issue has a worktree of its own, and sub-agents are the agent's affair.",
    "--reflect": "`earnest report ISSUE` and `earnest stats` tell how a run went.",
    "--no-relay": "a message reaches an agent only when you send one with `earnest prompt`.",
    "--experimental-tui": "a terminal gets the live grid by default.",
}
_GRACE_SECONDS = 10


@dataclass
class _Wishes:
    log_json: bool
    no_log: bool
    log_path: Path | None
    signal_other: bool
    log: RunLog | None = None


def sequant_flags(command: Command) -> Command:
    """Goes directly above the function, which sees none of these flags."""

    @wraps(command)
    def wrapped(log_json: bool, no_log: bool, log_path: Path | None, signal_other: bool, **rest: Any) -> None:
        wishes = _Wishes(log_json, no_log, log_path, signal_other)
        click.get_current_context().meta[__name__] = wishes
        if os.environ.get("SEQUANT_SMART_TESTS"):
            say(f"SEQUANT_SMART_TESTS is not needed: {_RUNS_CHECKS}")
        with _writing_log(wishes):
            command(**rest)

    flags = [
        click.option("--log-json", is_flag=True, help="Also write sequant's run log, to .sequant/logs."),
        click.option("--log-path", type=click.Path(file_okay=False, path_type=Path), hidden=True),
        click.option("--no-log", is_flag=True, hidden=True),
        click.option("--signal-other", is_flag=True, hidden=True),
        *(
            click.option(flag, is_flag=True, hidden=True, expose_value=False, callback=_explain)
            for flag in _NOT_NEEDED
        ),
    ]
    for flag in flags:
        flag(wrapped)
    return cast(Command, wrapped)


def _explain(context: click.Context, flag: click.Parameter, given: bool) -> None:
    if given and not context.resilient_parsing:
        say(f"{flag.opts[0]} is not needed: {_NOT_NEEDED[flag.opts[0]]}")


@contextmanager
def _writing_log(wishes: _Wishes) -> Iterator[None]:
    """Out here, because only the exit code tells which signal ended the run."""
    aborted_by = None
    try:
        yield
    except SystemExit as ended:
        if isinstance(ended.code, int) and ended.code > 128:
            aborted_by = signal.Signals(ended.code - 128).name
        raise
    finally:
        try:
            if wishes.log:
                wishes.log.write(aborted_by)
        except EarnestError as error:  # The work is done and recorded, and its exit code must stand.
            say(f"There is no run log. {error.cause}")


@contextmanager
def sequant_outputs(engine: Engine) -> Iterator[None]:
    context = click.get_current_context(silent=True)
    if context and context.command.name in ("run", "resume") and not context.params["dry_run"]:
        _attach(engine, context.meta.get(__name__), context.params)
    yield


def _attach(engine: Engine, wishes: _Wishes | None, params: dict[str, Any]) -> None:
    if wishes and wishes.signal_other:
        _stop_holders(engine, [*params["issues"], *" ".join(params["batches"]).replace(",", " ").split()])
    logs = wishes and (wishes.log_json or wishes.log_path) and not wishes.no_log
    reports = os.environ.get("SEQUANT_ORCHESTRATOR")
    if not (logs or reports):
        return
    from uuid import uuid4

    from earnest.compat.sequant.formats import LOG_FOLDER
    from earnest.compat.sequant.progress import ProgressLines
    from earnest.compat.sequant.run_log import RunLog

    run_id, repository = str(uuid4()), engine.repository
    if wishes and logs:
        folder = wishes.log_path or repository.root / LOG_FOLDER
        with writing(folder):  # Now, before any agent is paid.
            folder.mkdir(parents=True, exist_ok=True)
        wishes.log = RunLog(run_id, folder, repository.git, engine.settings.run, params["sequential"])
        engine.journal.subscribe(wishes.log.hear)
    if reports:
        lines = ProgressLines(run_id, say)
        engine.journal.subscribe(lines.hear)
        engine.background.start_soon(_keep_reminding, lines)


async def _keep_reminding(lines: ProgressLines) -> None:
    while True:
        await anyio.sleep(lines.REMINDER_SECONDS)
        lines.remind(time.time())


def _stop_holders(engine: Engine, references: list[str]) -> None:
    """One that will not let go is then reported as locked."""
    from earnest.engine.aborting import abort

    abort(engine.journal, [issue_id(reference) for reference in references], _GRACE_SECONDS)
