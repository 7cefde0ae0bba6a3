"""What the steps of a run share: the repository, its settings, the journal, the roster and the forge."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import TaskGroup
from msgspec import structs

from earnest.agents.roster import Roster
from earnest.config.schema import ForgeSettings, Settings
from earnest.core.usage import Usage
from earnest.engine.bases import Bases
from earnest.engine.worktrees import Worktrees
from earnest.forges.forge import Forge
from earnest.git.cli import Git
from earnest.git.merge import SIGN
from earnest.git.private_files import private_files
from earnest.git.remote import Remote
from earnest.git.repository import Repository
from earnest.git.sign_off import sign_off_setting
from earnest.journal.journal import Journal
from earnest.system.launcher import Launcher
from earnest.system.limits import Limits
from earnest.system.public_text import keep_folder_private
from earnest.trackers.choice import Trackers
from earnest.trackers.forge import ForgeTracker

_STAND_IN_IDENTITY = ("user.name=Earnest", "user.email=earnest@localhost")


@dataclass(eq=False)
class RunContext:
    """The objects that the steps of one run share. `open_context` builds them."""

    repository: Repository
    """Commits are made under the user's name, or under Earnest's if none is set."""
    settings: Settings
    journal: Journal
    launcher: Launcher
    roster: Roster
    forge: Callable[[], Awaitable[Forge]]
    """Connects on first use, since issue files need no forge."""
    trackers: Trackers
    bases: Bases
    worktrees: Worktrees
    background: TaskGroup
    """For work that only saves time later. It is cancelled when the run ends."""
    notify: Callable[[str], None]
    resources: AsyncExitStack
    spent: Usage = field(default_factory=Usage)
    _notified: set[str] = field(default_factory=set)
    _other_forges: dict[ForgeSettings, RunContext] = field(default_factory=dict)

    @property
    def remote(self) -> Remote:
        """Where issues and base branches are."""
        return Remote(self.repository.git, self.settings.forge.remote)

    @property
    def push_remote(self) -> Remote:
        """Where Earnest's branches go: the user's fork, or else `remote`."""
        return Remote(self.repository.git, self.settings.forge.branch_remote)

    def with_forge_of(self, overrides: Mapping[str, Any]) -> RunContext:
        """The context for an issue that was started on another remote, as its job's overrides say."""
        chosen = structs.replace(self.settings.forge, **overrides.get("forge", {}))
        if chosen == self.settings.forge:
            return self
        if chosen not in self._other_forges:
            settings = structs.replace(self.settings, forge=chosen)
            forge = _LazyForge(self.repository, settings, self.resources, None)
            self._other_forges[chosen] = replace(
                self,
                settings=settings,
                forge=forge,
                trackers=Trackers(ForgeTracker(forge)),
                bases=Bases(self.repository, settings, self.launcher, self.background),
            )
        return self._other_forges[chosen]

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


async def _commit_settings(git: Git, sign_off: bool) -> tuple[str, ...]:
    identity = await git.attempt("var", "GIT_COMMITTER_IDENT")
    listed = await git.attempt("config", "--bool", "--get-regexp", r"^(commit\.gpgsign|format\.signoff)$")
    said = dict(line.split() for line in listed.text.splitlines())
    settings = [] if identity.ok else [*_STAND_IN_IDENTITY]
    if identity.ok and said.get("commit.gpgsign") == "true":
        settings.append(SIGN)
    if sign_off or said.get("format.signoff") == "true":
        settings.append(sign_off_setting(identity.text if identity.ok else "Earnest <earnest@localhost>"))
    return tuple(settings)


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
    """Opens a run's context, changing nothing. `notify` gets user messages that are not an issue's events."""
    repository = replace(
        repository, git_settings=await _commit_settings(repository.git, settings.run.sign_off)
    )
    launcher = launcher_for(repository, settings)
    keep_folder_private(repository.root, "checkout")
    keep_folder_private(repository.data_dir, "data")
    if not repository.common_dir.is_relative_to(repository.root):
        # Earnest's logs are in this folder, and errors quote their paths.
        keep_folder_private(repository.common_dir, "git")
    async with AsyncExitStack() as resources, anyio.create_task_group() as background:
        lazy_forge = _LazyForge(repository, settings, resources, forge)
        yield RunContext(
            repository=repository,
            settings=settings,
            journal=resources.enter_context(Journal(repository.state_dir)),
            launcher=launcher,
            roster=Roster(settings.executors, settings.run.concurrency),
            forge=lazy_forge,
            trackers=Trackers(ForgeTracker(lazy_forge)),
            bases=Bases(repository, settings, launcher, background),
            worktrees=Worktrees(repository, settings.workspace.copy, launcher, notify),
            background=background,
            notify=notify,
            resources=resources,
        )
        background.cancel_scope.cancel()
