"""Carries out an action by starting its `earnest` command, as a process that outlives the dashboard."""

import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from earnest.core.summary import Summary
from earnest.errors import EarnestError
from earnest.git.repository import Repository
from earnest.journal.journal import Journal
from earnest.journal.log_files import log_folder
from earnest.system.files import writing
from earnest.system.redaction import redact
from earnest.views.web.actions import Action

_TAKES_TEXT = ("answer", "revise")
_LOOK_EVERY = 0.1
_SECONDS_TO_START = 120
_LONGEST_REFUSAL = 2000


def carry_out(repository: Repository, journal: Journal, summary: Summary, action: Action, text: str) -> None:
    """Returns once the issue is under way or the command has ended. Its refusal is raised as it is."""
    log = log_folder(repository.state_dir, summary.id) / f"earnest {action}.log"
    said_before = log.stat().st_size if log.exists() else 0
    process = _start(_arguments(summary, action), repository.root, text, log)
    deadline = time.monotonic() + _SECONDS_TO_START
    while True:
        # In this order, since a quick run can be submitted and end between the two looks.
        exit_code, latest = process.poll(), journal.summaries.of(summary.id)
        if exit_code == 0 or (latest and latest.submitted_at != summary.submitted_at):
            return
        if exit_code is not None:
            said = log.read_bytes()[said_before:].decode(errors="replace")
            raise EarnestError(_refusal(said) or f"`earnest {action}` ended with exit code {exit_code}.")
        if time.monotonic() > deadline:
            raise EarnestError(
                f"`earnest {action}` is still starting.", "It goes on, and its output is under Logs."
            )
        time.sleep(_LOOK_EVERY)


def _arguments(summary: Summary, action: Action) -> list[str]:
    fleet = [f"--temporal={summary.fleet}"] if summary.fleet else []
    return [action, *fleet, "--", summary.id, *(["-"] if action in _TAKES_TEXT else [])]


def _start(arguments: list[str], folder: Path, text: str, log: Path) -> subprocess.Popen[bytes]:
    # Without -P, Python would import modules from the repository in place of its own.
    command = [sys.executable, "-P", "-m", "earnest", *arguments]
    # Files and not pipes, which would break when the dashboard stops.
    with writing(log), tempfile.TemporaryFile() as given:
        given.write(text.encode(errors="replace"))
        given.seek(0)
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("ab") as output:
            process = subprocess.Popen(
                command, cwd=folder, stdin=given, stdout=output, stderr=output, start_new_session=True
            )
    threading.Thread(target=process.wait, daemon=True).start()  # So that it leaves no zombie.
    return process


def _refusal(output: str) -> str:
    return redact(output).strip().removeprefix("error: ")[-_LONGEST_REFUSAL:]
