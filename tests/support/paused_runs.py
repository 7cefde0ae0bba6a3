"""Runs of `earnest` that pause at each agent call, so that a test can play the agent and act in between."""

import json
import multiprocessing
import os
import signal
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# Each run is a process of its own, as for a user, but forked from one that has done the imports.
_PROCESSES = multiprocessing.get_context("forkserver")
_PROCESSES.set_forkserver_preload(
    [__name__, "earnest.cli.run", "earnest.cli.daemon", "earnest.evidence.verifier", "earnest.forges.factory"]
)
_AGENT = """
cat > "$0/prompt"; mkfifo "$0/reply-$$"
echo "$EARNEST_PHASE $$ $PWD" > "$0/asking"; mv "$0/asking" "$0/asked"
cat "$0/reply-$$" > "$0/script-$$"; . "$0/script-$$"
"""


def executor(folder):
    """For the configuration: an agent that runs the shell script which `AgentCall.answer` gives it."""
    return {"id": "paused", "harness": "command", "command": ["sh", "-c", _AGENT, str(folder)]}


@dataclass(frozen=True)
class AgentCall:
    phase: str
    prompt: str
    worktree: Path
    pipe: Path

    def answer(self, script):
        self.pipe.write_text(script)

    def abandon(self):
        """Lets the agent of a killed run end, if a later run has not ended it."""
        with suppress(OSError):
            os.close(os.open(self.pipe, os.O_WRONLY | os.O_NONBLOCK))


class PausedRun:
    def __init__(self, project, *args):
        self._folder, self.call = project.root, None
        (self._folder / "asked").unlink(missing_ok=True)
        self._process = _PROCESSES.Process(target=_main, args=(project.root, project.repo, project.env, args))
        self._process.start()

    def wait(self):
        """Until the next agent call, which it gives, or until the end."""
        asked, deadline, self.call = self._folder / "asked", time.monotonic() + 300, None
        while self._process.is_alive() and not asked.exists():
            assert time.monotonic() < deadline, f"the run hangs:\n{self.errors}"
            time.sleep(0.01)
        if self._process.is_alive():
            phase, pid, worktree = asked.read_text().rstrip("\n").split(" ", 2)
            asked.unlink()
            prompt = (self._folder / "prompt").read_text()
            self.call = AgentCall(phase, prompt, Path(worktree), self._folder / f"reply-{pid}")
        assert "Traceback" not in self.errors and "Earnest itself failed" not in self.errors, self.errors
        return self.call

    def kill(self):
        if self._process.is_alive():
            os.kill(self._process.pid, signal.SIGKILL)

    @property
    def errors(self):
        return (self._folder / "stderr").read_text() if (self._folder / "stderr").exists() else ""

    @property
    def issues(self):
        """What it printed with `--json`, once it has ended by itself."""
        printed = (self._folder / "stdout").read_text() if self._process.exitcode in (0, 1) else ""
        return json.loads(printed)["issues"] if printed else []


def _main(folder, checkout, env, args):
    from earnest.cli.main import main

    os.setsid()
    os.chdir(checkout)
    os.environ.clear()
    os.environ.update(env)
    for number, name in ((1, "stdout"), (2, "stderr")):
        os.dup2(os.open(folder / name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), number)
    sys.argv = ["earnest", *args]
    main()
