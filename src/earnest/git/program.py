"""The git program. Inherited `GIT_*` variables are filtered here and nowhere else."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from earnest.core.errors import EarnestError

NETWORK_PATIENCE = 900

# Set when Earnest runs inside a hook or an alias; they would point every call at the user's checkout.
_REPOSITORY_VARIABLES = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "PREFIX", "NAMESPACE", "OBJECT_DIRECTORY"),
        *("ALTERNATE_OBJECT_DIRECTORIES", "GRAFT_FILE", "SHALLOW_FILE", "EXTERNAL_DIFF", "DIFF_OPTS"),
    )
)

# A tree's hooks and monitors are code that an agent can write, and would run with the user's credentials.
# Maintenance and rerere write to the shared repository; updateRefs would move other people's branches.
_SETTINGS = (
    *("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.quotePath=false", "color.ui=false"),
    *("gc.auto=0", "maintenance.auto=false", "rerere.enabled=false", "rebase.updateRefs=false"),
    *("submodule.recurse=false", "http.lowSpeedLimit=1", "http.lowSpeedTime=300"),
)


def _environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    quiet = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_EDITOR": "true", "LC_ALL": "C"}
    return {**inherited, **quiet, **(extra or {})}


def _not_started(folder: Path) -> EarnestError:
    if folder.is_dir():
        return EarnestError("git is not installed.", "Install git 2.38 or later.", kind="git")
    return EarnestError(f"The folder {folder} is gone.", "Run the same command again.", kind="git")


class Output(NamedTuple):
    code: int
    raw: bytes
    error: str

    @property
    def ok(self) -> bool:
        return self.code == 0

    @property
    def text(self) -> str:
        return self.raw.decode(errors="replace").rstrip("\n")

    @property
    def paths(self) -> list[str]:
        """The entries of output made with `-z`."""
        return [os.fsdecode(entry) for entry in self.raw.split(b"\0") if entry]


def _output(process: subprocess.Popen[bytes], stdin: bytes) -> Output:
    raw, error = process.communicate(stdin)
    return Output(process.returncode, raw, error.decode(errors="replace").strip())


@dataclass(frozen=True)
class Git:
    """Git in one folder. There is no ambient working directory."""

    folder: Path
    settings: tuple[str, ...] = ()
    """Each as `key=value`, for every call."""

    async def attempt(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> Output:
        """Runs a command whose failure is an answer."""
        import anyio.to_thread  # Deferred: `status` never needs it.

        # A thread is not cancelled, so a signal never cuts git short between its lock and its rename.
        return await anyio.to_thread.run_sync(lambda: self.attempt_now(*args, stdin=stdin, env=env))

    async def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> Output:
        output = await self.attempt(*args, stdin=stdin, env=env)
        if not output.ok:
            raise EarnestError(f"git {args[0]} failed in {self.folder}: {output.error}", kind="git")
        return output

    async def text(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> str:
        return (await self.run(*args, stdin=stdin, env=env)).text

    def attempt_now(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> Output:
        """`attempt`, outside an event loop."""
        return _output(self._start(args, env), stdin)

    async def reach(self, *args: str) -> Output:
        """`attempt`, for a command that waits on the network: a signal ends it, and so does silence."""
        import anyio.to_thread

        process = self._start(args)
        try:
            with anyio.move_on_after(NETWORK_PATIENCE):
                return await anyio.to_thread.run_sync(_output, process, b"", abandon_on_cancel=True)
            return Output(1, b"", f"the remote had not finished after {NETWORK_PATIENCE} s")
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):  # It has just ended by itself.
                    os.killpg(process.pid, signal.SIGTERM)

    def _start(self, args: Sequence[str], env: Mapping[str, str] | None = None) -> subprocess.Popen[bytes]:
        options = [word for setting in (*_SETTINGS, *self.settings) for word in ("-c", setting)]
        try:
            return subprocess.Popen(
                ["git", *options, *args],
                cwd=self.folder,
                env=_environment(env),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except FileNotFoundError as error:
            raise _not_started(self.folder) from error
