"""Runs agents, setup and checks: filtered environment, sandbox, timeout, and no process left behind."""

from __future__ import annotations

import os
import shutil
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from earnest.core.allowlist import Allowlist, NetworkMode, registries
from earnest.core.options import SandboxMode
from earnest.errors import EarnestError, first_cause
from earnest.system.child import Child
from earnest.system.command import Command, Finished
from earnest.system.environment import child_environment
from earnest.system.limits import Limits
from earnest.system.process_tree import ProcessRegistry, ProcessTree
from earnest.system.redaction import keep_secrets_in
from earnest.system.sandbox import Unavailable, confine, find_bubblewrap, require_started
from earnest.system.sandbox_paths import plan_access, visible_search_path

if TYPE_CHECKING:
    from earnest.system.network.namespace import Namespace

__all__ = ["Child", "Command", "Finished", "Launcher"]

# A network namespace does not cover sockets that are files. These would send out any name that is looked up.
_RESOLVER_SOCKETS = ("/run/systemd/resolve/io.systemd.Resolve", "/run/nscd/socket")


@dataclass(frozen=True)
class Launcher:
    """Starts commands under one policy for the sandbox and the environment."""

    sandbox: SandboxMode = "off"
    pass_env: Sequence[str] = ()
    """More variables to hand on; `*` matches anything."""
    writable: Sequence[str] = ()
    hidden: Sequence[str] = ()
    registry: Path | None = None
    """A folder that names the running processes, so that the next run can end those that outlive us."""
    network: NetworkMode = "open"
    allow: Sequence[str] = ()
    """What every command may reach under an allow-list, besides the package registries."""
    limits: Limits = field(default_factory=Limits)
    variables: Mapping[str, str] = field(default_factory=dict)
    """Given to every command, such as the addresses of services."""
    private_files: Callable[[], Mapping[Path, str]] = dict
    """Gives the files that the sandbox replaces, each with the text that it shows instead."""

    async def run(self, command: Command) -> Finished:
        async with self._started(command, keep_lines=False) as child:
            child.close_stdin()
            return await child.supervise(self.limits)

    @asynccontextmanager
    async def open(self, command: Command) -> AsyncIterator[Child]:
        """Starts the command and sends `command.stdin`, leaving its input open. Leaving the block ends it."""
        try:
            async with self._started(command, keep_lines=True) as child, anyio.create_task_group() as tasks:
                tasks.start_soon(child.supervise, self.limits)
                yield child
                tasks.cancel_scope.cancel()
        except BaseExceptionGroup as group:
            error = first_cause(group)
            raise error from error.__cause__

    @property
    def confines(self) -> bool:
        return self.protection() is None and self.sandbox != "off"

    def protection(self) -> str | None:
        """What goes unprotected for want of a sandbox, if anything. Raises if one is required."""
        if self.network == "allowlist":
            _require_sandbox_for_allowlist(self.sandbox)
        if self.sandbox == "off" or not isinstance(bubblewrap := find_bubblewrap(), Unavailable):
            return None
        if self.sandbox == "required":
            raise EarnestError(f"A sandbox is required, but {bubblewrap.cause}.", bubblewrap.fix)
        return (
            f"No sandbox, because {bubblewrap.cause}: agents, setup and checks can change any file of yours "
            "and read your SSH keys, forge logins and cloud credentials."
        )

    async def end_orphans(self) -> int:
        """Ends what the registry names and no living Earnest owns. Gives the number of processes."""
        registry, count = ProcessRegistry(self.registry), 0
        for process_tree in registry.orphans():
            count += await process_tree.end()
            registry.forget(process_tree)
        return count

    @asynccontextmanager
    async def _started(self, command: Command, *, keep_lines: bool) -> AsyncIterator[Child]:
        await anyio.lowlevel.checkpoint_if_cancelled()
        added = {**self.variables, **command.env}
        keep_secrets_in(added)
        registry, process_tree = ProcessRegistry(self.registry), ProcessTree.new(command.temporary)
        env = child_environment(self.pass_env, added) | process_tree.variables
        _require_program(command, env)
        # Services' variables come from the repository, so they must not decide what the sandbox allows.
        trusted_env = child_environment(self.pass_env, command.env)
        async with AsyncExitStack() as serving:
            cleanup = serving.enter_context(ExitStack())
            # Recorded before it exists, so that there is no moment at which a kill would lose it.
            registry.record(process_tree)
            cleanup.callback(registry.forget, process_tree)
            child = Child(command, process_tree, cleanup, keep_lines=keep_lines)
            sandbox = self._sandbox_words(command, env, trusted_env, process_tree.scratch)
            if self.network == "allowlist":
                namespace = cleanup.enter_context(closing(self._namespace(command, trusted_env)))
                argv = [*sandbox, *namespace.words, *command.argv]
                await child.start(argv, env | namespace.variables, [namespace.inside.fileno()])
                await serving.enter_async_context(namespace.served(child.note))
            else:
                await child.start([*sandbox, *command.argv], env)
            try:
                registry.record(
                    process_tree
                )  # Again, with its pid, since the process may clear its variables.
            except EarnestError:
                await process_tree.end()
                raise
            yield child
            if sandbox and child.finished:
                require_started(child.finished)

    def _sandbox_words(
        self, command: Command, env: dict[str, str], trusted_env: dict[str, str], scratch: Path
    ) -> list[str]:
        if not self.confines:
            return []
        path, own_network = {"PATH": visible_search_path(env)}, self.network != "open"
        hidden = [*self.hidden, *(_RESOLVER_SOCKETS if own_network else ())]
        access = plan_access(command, trusted_env | path, writable=self.writable, hidden=hidden)
        return confine(command, env | path, access, scratch, self.private_files(), own_network=own_network)

    def _namespace(self, command: Command, env: Mapping[str, str]) -> Namespace:
        from earnest.system.network.namespace import Namespace

        return Namespace(Allowlist([*registries(env), *self.allow, *command.hosts]), env, command.serves)


def _require_sandbox_for_allowlist(mode: SandboxMode) -> None:
    problem = '`network = "allowlist"` needs the sandbox, but'
    if mode == "off":
        raise EarnestError(f"{problem} that is switched off.", 'Switch it on, or set `network = "open"`.')
    if isinstance(bubblewrap := find_bubblewrap(own_network=True), Unavailable):
        raise EarnestError(f"{problem} {bubblewrap.cause}.", bubblewrap.fix)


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
