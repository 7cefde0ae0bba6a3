"""The git program. Inherited `GIT_*` variables are filtered here and nowhere else."""

import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from earnest.core.errors import EarnestError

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
    "submodule.recurse=false",
)


def _environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    quiet = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_EDITOR": "true", "LC_ALL": "C"}
    return {**inherited, **quiet, **(extra or {})}


def _not_started(folder: Path) -> EarnestError:
    if folder.is_dir():
        return EarnestError("git is not installed.", "Install git 2.38 or later.", kind="git")
    return EarnestError(f"The folder {folder} is gone.", "Run the same command again.", kind="git")


@dataclass(frozen=True)
class Output:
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


def _output(done: subprocess.CompletedProcess[bytes]) -> Output:
    return Output(done.returncode, done.stdout, done.stderr.decode(errors="replace").strip())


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
        options = [word for setting in (*_SETTINGS, *self.settings) for word in ("-c", setting)]
        try:
            return _output(
                subprocess.run(
                    ["git", *options, *args],
                    cwd=self.folder,
                    env=_environment(env),
                    input=stdin,
                    capture_output=True,
                    start_new_session=True,
                    check=False,
                )
            )
        except FileNotFoundError as error:
            raise _not_started(self.folder) from error
