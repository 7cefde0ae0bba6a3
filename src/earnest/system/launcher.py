"""Runs agents, setup and checks: filtered environment, sandbox, timeout, and no process left behind."""

import os
import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import anyio

from earnest.core.options import SandboxMode
from earnest.errors import EarnestError, first_cause
from earnest.system.child import Child
from earnest.system.command import Command, Finished
from earnest.system.environment import child_environment
from earnest.system.process_tree import ProcessRegistry, ProcessTree
from earnest.system.redaction import keep_secrets_in
from earnest.system.sandbox import Unavailable, confine, find_bubblewrap, require_started
from earnest.system.sandbox_paths import plan_access

__all__ = ["Child", "Command", "Finished", "Launcher"]


@dataclass(frozen=True)
class Launcher:
    """Starts commands under one policy for the sandbox and the environment."""

    sandbox: SandboxMode = "off"
    pass_env: Sequence[str] = ()
    """More variables to hand on; `*` matches anything."""
    writable: Sequence[str] = ()
    hidden: Sequence[str] = ()
    registry: Path | None = None
    """A folder that names the running processes, so that a successor can end those that outlive us."""

    async def run(self, command: Command) -> Finished:
        async with self._started(command, keep_lines=False) as child:
            child.close_stdin()
            return await child.supervise()

    @asynccontextmanager
    async def open(self, command: Command) -> AsyncIterator[Child]:
        """Starts the command and sends `command.stdin`, leaving its input open. Leaving the block ends it."""
        try:
            async with self._started(command, keep_lines=True) as child, anyio.create_task_group() as tasks:
                tasks.start_soon(child.supervise)
                yield child
                tasks.cancel_scope.cancel()
        except BaseExceptionGroup as group:
            error = first_cause(group)
            raise error from error.__cause__

    @property
    def confines(self) -> bool:
        return self.sandbox != "off" and self.protection() is None

    def protection(self) -> str | None:
        """What goes unprotected for want of a sandbox, if anything. Raises if one is required."""
        if self.sandbox == "off" or not isinstance(bubblewrap := find_bubblewrap(), Unavailable):
            return None
        if self.sandbox == "required":
            raise EarnestError(f"A sandbox is required, but {bubblewrap.cause}.", bubblewrap.fix)
        return (
            f"No sandbox, because {bubblewrap.cause}: agents, setup and checks can change any file of yours "
            "and read your SSH keys, forge logins and cloud credentials."
        )

    async def end_orphans(self) -> int:
        """Ends what the ledger names and no living Earnest owns. Gives the number of processes."""
        registry, count = ProcessRegistry(self.registry), 0
        for process_tree in registry.orphans():
            count += await process_tree.end()
            registry.forget(process_tree)
        return count

    @asynccontextmanager
    async def _started(self, command: Command, *, keep_lines: bool) -> AsyncIterator[Child]:
        await anyio.lowlevel.checkpoint_if_cancelled()
        keep_secrets_in(command.env)
        registry, process_tree = ProcessRegistry(self.registry), ProcessTree.new()
        env = child_environment(self.pass_env, command.env) | process_tree.variables
        _require_program(command, env)
        with ExitStack() as cleanup:
            # Recorded before it exists, so that there is no moment at which a kill would lose it.
            registry.record(process_tree)
            cleanup.callback(registry.forget, process_tree)
            child = Child(command, process_tree, cleanup, keep_lines=keep_lines)
            sandbox = self._sandbox_words(command, env, process_tree.scratch)
            await child.start([*sandbox, *command.argv], env)
            try:
                registry.record(process_tree)  # Now with its leader, who may drop the tag.
            except EarnestError:
                await process_tree.end()
                raise
            yield child
            if sandbox and child.finished:
                require_started(child.finished)

    def _sandbox_words(self, command: Command, env: dict[str, str], scratch: Path) -> list[str]:
        if not self.confines:
            return []
        access = plan_access(command, env, writable=self.writable, hidden=self.hidden)
        return confine(command, env, access, scratch)


def _require_program(command: Command, env: dict[str, str]) -> None:
    if not command.cwd.is_dir():
        raise EarnestError(f"The folder {command.cwd} is gone.", "Run the same command again.", kind="setup")
    program = command.argv[0] if command.argv else ""
    folders = [""] if os.sep in program else os.get_exec_path(env)
    if not any(shutil.which(command.cwd / folder / program) for folder in folders):
        raise EarnestError(
            f"The program `{program}` was not found, or is not executable.",
            "Install it and put it on PATH, or give its full path in the configuration.",
            kind="setup",
        )
