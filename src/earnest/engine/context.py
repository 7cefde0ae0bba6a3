"""What the steps of a run share: the repository, its settings, the journal, the roster and the forge."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
from anyio.abc import TaskGroup

from earnest.agents.roster import Roster
from earnest.config.schema import Settings
from earnest.core.usage import Usage
from earnest.errors import EarnestError
from earnest.evidence.config import CheckConfig, check_config_for
from earnest.forges.forge import Forge
from earnest.git import excludes
from earnest.git.cli import Git
from earnest.git.merge import SIGN
from earnest.git.remote import Remote
from earnest.git.repository import Repository
from earnest.git.worktree import Worktree
from earnest.journal.journal import Journal
from earnest.system.launcher import Launcher

if TYPE_CHECKING:
    from earnest.evidence.verifier import Verifier

_PLANNERS_HEAD_START = 0.2
_STAND_IN_IDENTITY = ("user.name=Earnest", "user.email=earnest@localhost")


@dataclass(frozen=True)
class Base:
    """A branch that work is meant for, as it stood when this run first needed it."""

    name: str
    commit: str
    rules: CheckConfig
    instructions: str
    """Its AGENTS.md."""
    repository: Repository
    launcher: Launcher

    @cached_property
    def verifier(self) -> Verifier:
        return self.new_verifier()

    def new_verifier(self, fresh: bool = False) -> Verifier:
        from earnest.evidence.verifier import Verifier  # Deferred: the planner starts without it.

        return Verifier(self.repository, self.rules, self.launcher, fresh=fresh)


@dataclass(eq=False)
class RunContext:
    repository: Repository
    """Its git commits under the user's name, or a stand-in where none is set."""
    settings: Settings
    journal: Journal
    background: TaskGroup
    """For work that only saves time later. It is cancelled when the run ends."""
    notify: Callable[[str], None]
    spent: Usage = field(default_factory=Usage)
    _resources: AsyncExitStack = field(default_factory=AsyncExitStack)
    _opening: anyio.Lock = field(default_factory=anyio.Lock)
    _forge: Forge | None = None
    _bases: dict[tuple[str, bool], Base] = field(default_factory=dict)
    _warmed: set[tuple[str, str]] = field(default_factory=set)
    _said: set[str] = field(default_factory=set)

    @cached_property
    def roster(self) -> Roster:
        return Roster(self.settings.executors, self.settings.run.concurrency)

    @cached_property
    def launcher(self) -> Launcher:
        return launcher_for(self.repository, self.settings)

    @property
    def remote(self) -> Remote:
        return Remote(self.repository.git, self.settings.forge.remote)

    def notify_once(self, text: str | None) -> None:
        if text and text not in self._said:
            self._said.add(text)
            self.notify(text)

    async def forge(self) -> Forge:
        """Opened on first use, since issue files need none."""
        from earnest.forges.connect import open_forge

        async with self._opening:
            if self._forge is None:
                opening = open_forge(self.repository, self.settings.forge)
                self._forge = await self._resources.enter_async_context(opening)
        return self._forge

    async def default_base(self, on_forge: bool) -> str:
        """Always a branch's own name or a commit, since it stays with the issue and HEAD moves."""
        named = self.settings.run.base
        if not named or named == f"{self.remote.name}/HEAD":
            named = await self.remote.default_branch(ask=on_forge)
        if named and named.startswith(("HEAD~", "HEAD^", "@~", "@^")):
            return await self.repository.commit_of(named) or named
        if named and named not in ("HEAD", "@"):
            return named.removeprefix(f"{self.remote.name}/")
        current = await self.repository.git.attempt("symbolic-ref", "-q", "HEAD")
        if not current.ok:
            raise EarnestError(
                "No branch is checked out to start from.",
                "Check one out, or name it with --base or as `base` under [run].",
            )
        return current.text.removeprefix("refs/heads/")

    async def tip(self, branch: str, on_forge: bool) -> str:
        """Where the branch is now: on the remote for a forge's issue, and without the network for a file."""
        if not on_forge:
            return await self.repository.newest(branch, self.remote.name)
        if commit := (await self.remote.fetch(branch)).get(branch):
            return commit
        raise EarnestError(
            f"{self.remote.name} has no branch {branch}.", "Push it, or name another with --base."
        )

    async def adopted_tip(self, branch: str, on_forge: bool) -> str:
        """A person's branch as this clone has it, else as the remote does."""
        is_away = on_forge and not await self.repository.commit_of(f"refs/heads/{branch}")
        pushed = (await self.remote.fetch(branch)).get(branch) if is_away else None
        return pushed or await self.repository.newest(branch, self.remote.name, flag="--branch")

    async def base(self, name: str, on_forge: bool) -> Base:
        if known := self._bases.get((name, on_forge)):
            return known
        async with self._opening:
            if (name, on_forge) not in self._bases:
                commit = await self.tip(name, on_forge)
                rules = await check_config_for(self.settings, self.repository, commit)
                instructions = await self.repository.file_at(commit, "AGENTS.md")
                self._bases[name, on_forge] = Base(
                    name, commit, rules, instructions, self.repository, self.launcher
                )
        return self._bases[name, on_forge]

    def warm_up(self, base: Base, commit: str) -> None:
        """Checks the commit while the plan is being written."""

        async def survey() -> None:
            await anyio.sleep(_PLANNERS_HEAD_START)
            # The step that needs the result meets the same error, and reports it.
            with suppress(EarnestError, OSError):
                await base.verifier.baseline(commit)

        if (base.name, commit) not in self._warmed:
            self._warmed.add((base.name, commit))
            self.background.start_soon(survey)

    def worktree(self, branch: str) -> Worktree:
        return Worktree(
            self.repository, self.repository.data_dir / "issues" / branch.replace("/", "-"), branch
        )

    @cached_property
    def excludes(self) -> list[str]:
        own = excludes.users_own(self.repository.git)
        return [*own, *excludes.TOOL_CACHES, *excludes.copied(self.settings.workspace.copy)]

    def log_folder(self, subject: str) -> Path:
        return self.repository.state_dir / "logs" / subject


def process_registry(repository: Repository) -> Path:
    return repository.state_dir / "processes"


def launcher_for(repository: Repository, settings: Settings) -> Launcher:
    sandbox = settings.sandbox
    registry = process_registry(repository)
    key = settings.fleet.key_file
    hidden = (*sandbox.hidden, str(Path(key).expanduser().absolute())) if key else sandbox.hidden
    return Launcher(settings.run.sandbox, settings.workspace.pass_env, sandbox.writable, hidden, registry)


async def _commit_settings(git: Git) -> tuple[str, ...]:
    if not (await git.attempt("var", "GIT_COMMITTER_IDENT")).ok:
        return _STAND_IN_IDENTITY
    return (SIGN,) if (await git.attempt("config", "--bool", "commit.gpgSign")).text == "true" else ()


@asynccontextmanager
async def open_context(
    repository: Repository, settings: Settings, notify: Callable[[str], None], forge: Forge | None = None
) -> AsyncIterator[RunContext]:
    """Changes nothing by itself. `notify` is told what the user should know and no issue's events say."""
    repository = replace(repository, git_settings=await _commit_settings(repository.git))
    async with AsyncExitStack() as resources, anyio.create_task_group() as background:
        journal = resources.enter_context(Journal(repository.state_dir))
        yield RunContext(
            repository, settings, journal, background, notify, _resources=resources, _forge=forge
        )
        background.cancel_scope.cancel()
