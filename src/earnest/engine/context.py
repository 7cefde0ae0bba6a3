"""What the steps of a run share: the repository, its settings, the journal, the roster and the forge."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from earnest.agents.roster import Roster
from earnest.config.schema import Settings
from earnest.core.usage import Usage
from earnest.engine.bases import Bases
from earnest.engine.worktrees import Worktrees
from earnest.forges.forge import Forge
from earnest.git.cli import Git
from earnest.git.merge import SIGN
from earnest.git.private_files import private_files
from earnest.git.remote import Remote
from earnest.git.repository import Repository
from earnest.journal.journal import Journal
from earnest.system.launcher import Launcher
from earnest.system.limits import Limits
from earnest.system.public_text import keep_folder_private
from earnest.trackers.choice import Trackers
from earnest.trackers.forge import ForgeTracker

_STAND_IN_IDENTITY = ("user.name=Earnest", "user.email=earnest@localhost")


@dataclass(eq=False)
class RunContext:
    """The collaborators that the steps of one run share. `open_context` builds them."""

    repository: Repository
    """Its git commits under the user's name, or a stand-in where none is set."""
    settings: Settings
    journal: Journal
    launcher: Launcher
    roster: Roster
    remote: Remote
    forge: Callable[[], Awaitable[Forge]]
    """Connects on first use, since issue files need no forge."""
    trackers: Trackers
    bases: Bases
    worktrees: Worktrees
    background: TaskGroup
    """For work that only saves time later. It is cancelled when the run ends."""
    notify: Callable[[str], None]
    spent: Usage = field(default_factory=Usage)
    _notified: set[str] = field(default_factory=set)

    def notify_once(self, text: str | None) -> None:
        if text and text not in self._notified:
            self._notified.add(text)
            self.notify(text)


def process_registry(repository: Repository) -> Path:
    return repository.state_dir / "processes"


def launcher_for(repository: Repository, settings: Settings) -> Launcher:
    sandbox = settings.sandbox
    registry = process_registry(repository)
    key = settings.fleet.key_file
    hidden = (*sandbox.hidden, str(Path(key).expanduser().absolute())) if key else sandbox.hidden
    return Launcher(
        sandbox=settings.run.sandbox,
        pass_env=settings.workspace.pass_env,
        writable=sandbox.writable,
        hidden=hidden,
        registry=registry,
        network=sandbox.network,
        allow=sandbox.allow,
        limits=Limits(sandbox.max_memory_mb, sandbox.max_processes),
        private_files=cache(partial(private_files, repository, settings.workspace.copy)),
    )


async def _commit_settings(git: Git) -> tuple[str, ...]:
    if not (await git.attempt("var", "GIT_COMMITTER_IDENT")).ok:
        return _STAND_IN_IDENTITY
    return (SIGN,) if (await git.attempt("config", "--bool", "commit.gpgSign")).text == "true" else ()


class _LazyForge:
    """Opens the forge when it is first needed, and keeps it open for the run."""

    def __init__(
        self, repository: Repository, settings: Settings, resources: AsyncExitStack, forge: Forge | None
    ) -> None:
        self._repository, self._settings, self._resources = repository, settings, resources
        self._forge, self._opening = forge, anyio.Lock()

    async def __call__(self) -> Forge:
        from earnest.forges.connect import open_forge

        async with self._opening:
            if self._forge is None:
                opening = open_forge(self._repository, self._settings.forge)
                self._forge = await self._resources.enter_async_context(opening)
        return self._forge


@asynccontextmanager
async def open_context(
    repository: Repository, settings: Settings, notify: Callable[[str], None], forge: Forge | None = None
) -> AsyncIterator[RunContext]:
    """Changes nothing by itself. `notify` gets messages for the user that are not an issue's events."""
    repository = replace(repository, git_settings=await _commit_settings(repository.git))
    launcher = launcher_for(repository, settings)
    keep_folder_private(repository.root, "checkout")
    keep_folder_private(repository.data_dir, "data")
    async with AsyncExitStack() as resources, anyio.create_task_group() as background:
        lazy_forge = _LazyForge(repository, settings, resources, forge)
        yield RunContext(
            repository=repository,
            settings=settings,
            journal=resources.enter_context(Journal(repository.state_dir)),
            launcher=launcher,
            roster=Roster(settings.executors, settings.run.concurrency),
            remote=Remote(repository.git, settings.forge.remote),
            forge=lazy_forge,
            trackers=Trackers(ForgeTracker(lazy_forge)),
            bases=Bases(repository, settings, launcher, background),
            worktrees=Worktrees(repository, settings.workspace.copy, launcher, notify),
            background=background,
            notify=notify,
        )
        background.cancel_scope.cancel()
