"""Finds out, with no model call, whether an agent program starts and can run a command."""

import re
import shutil
from pathlib import Path

import platformdirs

from earnest.agents.catalog import CATALOG, program_of
from earnest.agents.environment import own_variables
from earnest.agents.program import flags_of, scratch_folder
from earnest.config.schema import Executor
from earnest.core.record import digest
from earnest.errors import EarnestError
from earnest.system import processes
from earnest.system.environment import child_environment
from earnest.system.files import write_atomically
from earnest.system.launcher import Command, Finished, Launcher

_SECONDS = 120
_SHOWN_OUTPUT = 600
_CODEX_SANDBOX = ("sandbox", "-c", 'sandbox_mode="workspace-write"', "--", "true")
_SANDBOX_ERROR = re.compile(r"^.*(bwrap|bubblewrap|namespace|landlock|seccomp|sandbox-exec).*$", re.I | re.M)
_NOT_EXECUTED = 126
"""A shell's codes for a program that is missing or was killed start here."""
_NOT_LOADED = re.compile(
    "Cannot find (module|package)|ModuleNotFoundError|SyntaxError|Missing optional dep|GLIBC_"
)
_WITHOUT_CODEX_SANDBOX = re.compile("danger-full-access|--dangerously-bypass|--yolo")


async def require_working(executor: Executor, launcher: Launcher, *, fresh: bool = False) -> None:
    """A success is remembered until the program, the settings or the boot changes.

    A `command` or `acp` program is never started for this, since it may take any start for a call.
    """
    search_path = own_variables(executor).get("PATH")
    found = CATALOG[executor.harness].program and shutil.which(program_of(executor)[0], path=search_path)
    if not found or _may_need_the_worktree([found, *program_of(executor)[1:]]):
        return
    record = platformdirs.user_state_path("earnest") / "trials" / digest(executor)
    inputs = _inputs(Path(found), launcher)
    if not fresh and record.is_file() and record.read_text() == inputs:
        return
    await _require_start(executor, launcher)
    if executor.harness == "codex" and not launcher.confines:
        await _require_codex_sandbox(executor, launcher)
    write_atomically(record, inputs, durable=False)


def _may_need_the_worktree(words: list[str]) -> bool:
    """As `./agent`, `node tools/agent.js` and `npx codex` do. The worktree does not exist yet."""
    return not all(word.startswith(("/", "-")) for word in words)


def _inputs(program: Path, launcher: Launcher) -> str:
    installed = (str(program.resolve()), program.stat().st_mtime_ns)
    sandbox = (launcher.confines, launcher.network, launcher.hidden, launcher.limits)
    return digest(
        ascii(installed), sandbox, ascii(child_environment((), {}).get("PATH")), processes.table.boot()
    )


async def _require_start(executor: Executor, launcher: Launcher) -> None:
    done = await _run(executor, launcher, "--version")
    # Any other failure shows that it ran: a wrapper may not know the flag, and its state is read-only here.
    if done.exit_code >= _NOT_EXECUTED or (done.exit_code and _NOT_LOADED.search(done.tail)):
        where = " in the sandbox" if launcher.confines else ""
        output = done.tail[-_SHOWN_OUTPUT:].strip()
        raise EarnestError(
            f"{executor.id} does not start{where}: `--version` exits {done.exit_code}.\n{output}".strip(),
            "Check that it runs in your own shell, and that [sandbox] hides nothing that it needs.",
            kind="setup",
        )


async def _require_codex_sandbox(executor: Executor, launcher: Launcher) -> None:
    """Outside Earnest's sandbox Codex uses its own. If that fails, paid calls can run nothing."""
    if any(map(_WITHOUT_CODEX_SANDBOX.search, flags_of(executor))):
        return
    done = await _run(executor, launcher, *_CODEX_SANDBOX)
    # Other versions spell this subcommand differently, and their usage error says nothing about the sandbox.
    if done.exit_code and "Usage:" not in done.tail and (cause := _SANDBOX_ERROR.search(done.tail)):
        raise EarnestError(
            f"{executor.id} cannot run commands here, because Codex's own sandbox does not start: {cause[0]}",
            "Allow user namespaces: on Ubuntu through an AppArmor profile for bwrap, in a container through "
            'its security options. On a throwaway machine, give the executor `flags = ["--sandbox", '
            '"danger-full-access"]`.',
            kind="setup",
        )


async def _run(executor: Executor, launcher: Launcher, *words: str) -> Finished:
    with scratch_folder() as folder:
        argv, env = [*program_of(executor), *words], own_variables(executor)
        return await launcher.run(Command(argv, folder, folder / "log", _SECONDS, env, writable=[folder]))
