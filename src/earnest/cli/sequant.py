"""What scripts that were written for sequant expect of `run`. An ordinary run imports none of it."""

from __future__ import annotations

import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

import click

from earnest.cli.display import flags_given, kept_flag
from earnest.cli.settings import Command
from earnest.engine.context import RunContext
from earnest.errors import EarnestError
from earnest.trackers.references import issue_id
from earnest.views.stderr import say

if TYPE_CHECKING:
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


def sequant_flags(command: Command) -> Command:
    rare = ("--no-log", "--signal-other", *_NOT_NEEDED)
    flags = [
        kept_flag("--log-json", is_flag=True, help="Also write sequant's run log, to .sequant/logs."),
        kept_flag("--log-path", type=click.Path(file_okay=False, path_type=Path), hidden=True),
        *(kept_flag(flag, is_flag=True, hidden=True) for flag in rare),
    ]
    for flag in flags:
        command = flag(command)
    return command


async def follow_sequant_flags(context: RunContext) -> None:
    invocation, flags = click.get_current_context(silent=True), flags_given()
    if invocation is None or invocation.command.name not in ("run", "resume"):
        return
    for flag, why in _NOT_NEEDED.items():
        if flags.get(flag.removeprefix("--").replace("-", "_")):
            say(f"{flag} is not needed: {why}")
    if os.environ.get("SEQUANT_SMART_TESTS"):
        say(f"SEQUANT_SMART_TESTS is not needed: {_RUNS_CHECKS}")
    if flags["dry_run"]:
        return
    if flags.get("signal_other"):
        from earnest.engine.abort import abort

        named = [*flags["issues"], *" ".join(flags["batches"]).replace(",", " ").split()]
        # One that will not let go is then reported as locked.
        await abort(context.journal, [issue_id(reference) for reference in named], _GRACE_SECONDS)
    run_id = str(uuid4())
    if (flags.get("log_json") or flags.get("log_path")) and not flags["no_log"]:
        from earnest.compat.sequant.run_log import RunLog

        log = RunLog(run_id, flags["log_path"], context.repository, context.settings.run, flags["sequential"])
        context.journal.subscribe(log.on_entry)
        invocation.call_on_close(lambda: _write(log))
    if os.environ.get("SEQUANT_ORCHESTRATOR"):
        from earnest.compat.sequant.progress import ProgressLines

        lines = ProgressLines(run_id, say)
        context.journal.subscribe(lines.on_entry)
        context.background.start_soon(lines.keep_reminding)


def _write(log: RunLog) -> None:
    """As the command exits, because only its exit code tells which signal ended the run."""
    code = ended.code if isinstance(ended := sys.exception(), SystemExit) else None
    try:
        log.write(signal.Signals(code - 128).name if isinstance(code, int) and code > 128 else None)
    except EarnestError as error:  # The work is done and recorded, and its exit code must stand.
        say(f"There is no run log. {error.cause}")
