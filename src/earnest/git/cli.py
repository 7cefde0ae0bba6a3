"""The git program. Inherited `GIT_*` variables are filtered here and nowhere else."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

from earnest.errors import EarnestError
from earnest.system.files import writing

NETWORK_TIMEOUT = 900
_READ_SIZE = 1 << 16
_LOOK_EVERY = 0.2
_MOST_CACHED = 64
_LARGEST_CACHED = 1 << 16

Variables = Mapping[str, str] | None
File = IO[bytes] | int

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
    "core.bigFileThreshold=50m",  # A larger file is streamed and not compared, so it costs little memory.
)


_running: set[subprocess.Popen[bytes]] = set()


def interrupt_git() -> None:
    """Ends running git commands, such as one waiting for a passphrase. Callers see an ordinary failure."""
    for process in _running:
        _end(process)


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGTERM)


def _environment(extra: Variables = None) -> dict[str, str]:
    inherited = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    quiet = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_EDITOR": "true", "LC_ALL": "C"}
    return {**inherited, **quiet, **(extra or {})}


def _not_started(folder: Path) -> EarnestError:
    if folder.is_dir():
        return EarnestError("git is not installed.", "Install git 2.38 or later.", kind="git")
    return EarnestError(f"The folder {folder} is gone.", "Run the same command again.", kind="git")


class Output(NamedTuple):
    """A git command's exit code and output."""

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


_cache: dict[tuple["Git", tuple[str, ...], bytes], Output] = {}
"""The latest used comes last."""


def _output(code: int, raw: bytes, error: bytes) -> Output:
    return Output(code, raw, error.decode(errors="replace").strip())


async def _read_to_end(process: subprocess.Popen[bytes], *pipes: IO[bytes]) -> list[bytes]:
    """Reads the pipes on the event loop, since waking a thread costs more than most git commands do."""
    import asyncio

    loop = asyncio.get_running_loop()
    ended, read = loop.create_future(), {pipe.fileno(): bytearray() for pipe in pipes}
    still_open = set(read)

    def take(pipe: int) -> None:
        if chunk := os.read(pipe, _READ_SIZE):
            read[pipe] += chunk
            return
        loop.remove_reader(pipe)
        still_open.remove(pipe)
        if not still_open and not ended.done():
            ended.set_result(None)

    for pipe in read:
        loop.add_reader(pipe, take, pipe)
    try:
        # A filter, a credential helper or ssh may leave a daemon behind that holds the pipes open.
        size_at_exit = None
        while not (await asyncio.wait([ended], timeout=_LOOK_EVERY))[0]:
            if (size := sum(map(len, read.values()))) == size_at_exit:
                break
            size_at_exit = None if process.poll() is None else size
    finally:
        for pipe in still_open:
            loop.remove_reader(pipe)
    return [bytes(content) for content in read.values()]


def _as_file(content: bytes) -> AbstractContextManager[File]:
    if not content:
        return nullcontext(subprocess.DEVNULL)
    from tempfile import TemporaryFile, gettempdir

    with writing(Path(gettempdir())):
        file = TemporaryFile()  # noqa: SIM115 (the caller closes it)
        try:
            file.write(content)
            file.flush()
        except OSError:
            file.close()
            raise
    file.seek(0)
    return file


@dataclass(frozen=True)
class Git:
    """Runs git in one folder, regardless of the process's working directory."""

    folder: Path
    settings: tuple[str, ...] = ()
    """Each as `key=value`, for every call."""

    async def attempt(self, *args: str, stdin: bytes = b"", env: Variables = None) -> Output:
        """Runs a command, and returns its output even if it fails."""
        import anyio  # Deferred: `status` never needs it.

        await anyio.lowlevel.checkpoint_if_cancelled()
        # A signal must not interrupt git while it holds a lock file.
        with anyio.CancelScope(shield=True):
            output = await self._await(args, stdin, env)
        return output  # noqa: RET504 (to a type checker, a scope may swallow the return)

    async def run(self, *args: str, stdin: bytes = b"", env: Variables = None) -> Output:
        output = await self.attempt(*args, stdin=stdin, env=env)
        if not output.ok:
            raise EarnestError(f"git {args[0]} failed in {self.folder}: {output.error}", kind="git")
        return output

    async def cached(self, *args: str, stdin: bytes = b"") -> Output:
        """`run` for a command that only reads objects by their full ids, so that its output cannot change."""
        key = (self, args, stdin)
        output = _cache.pop(key, None) or await self.run(*args, stdin=stdin)
        if len(stdin) + len(output.raw) <= _LARGEST_CACHED:
            _cache[key] = output
        if len(_cache) > _MOST_CACHED:
            del _cache[next(iter(_cache))]
        return output

    async def text(self, *args: str, stdin: bytes = b"", env: Variables = None) -> str:
        return (await self.run(*args, stdin=stdin, env=env)).text

    async def attempt_remote(self, *args: str) -> Output:
        """`attempt` for a network command, which can be cancelled and has a timeout."""
        import anyio

        with anyio.move_on_after(NETWORK_TIMEOUT):
            return await self._await(args)
        return Output(1, b"", f"the remote had not finished after {NETWORK_TIMEOUT} s")

    def attempt_now(self, *args: str) -> Output:
        """`attempt`, outside an event loop."""
        process = self._start(args, None, subprocess.DEVNULL)
        raw, error = process.communicate()
        return _output(process.returncode, raw, error)

    async def _await(self, args: Sequence[str], stdin: bytes = b"", env: Variables = None) -> Output:
        with _as_file(stdin) as given, self._start(args, env, given) as process:
            assert process.stdout and process.stderr
            _running.add(process)
            try:
                raw, error = await _read_to_end(process, process.stdout, process.stderr)
            except BaseException:
                _end(process)
                raise
            finally:
                _running.remove(process)
        return _output(process.returncode, raw, error)

    def _start(self, args: Sequence[str], env: Variables, stdin: File) -> subprocess.Popen[bytes]:
        options = [word for setting in (*_SETTINGS, *self.settings) for word in ("-c", setting)]
        try:
            return subprocess.Popen(
                ["git", *options, *args],
                cwd=self.folder,
                env=_environment(env),
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            )
        except FileNotFoundError as error:
            raise _not_started(self.folder) from error
