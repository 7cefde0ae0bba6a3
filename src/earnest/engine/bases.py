"""The branches that work starts from and is meant for."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import anyio
from anyio.abc import TaskGroup

from earnest.config.schema import Settings
from earnest.errors import EarnestError
from earnest.evidence.config import CheckConfig, check_config_for
from earnest.git.remote import Remote
from earnest.git.repository import Repository
from earnest.system.launcher import Launcher

if TYPE_CHECKING:
    from earnest.evidence.verifier import Verifier

_PLANNERS_HEAD_START = 0.2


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


class Bases:
    """Finds base branches, and reads each one's checks once for a run."""

    def __init__(
        self, repository: Repository, settings: Settings, launcher: Launcher, background: TaskGroup
    ) -> None:
        self._repository, self._settings, self._launcher = repository, settings, launcher
        self._remote, self._background = Remote(repository.git, settings.forge.remote), background
        self._reading = anyio.Lock()
        self._bases: dict[tuple[str, bool], Base] = {}
        self._warmed: set[tuple[str, str]] = set()

    async def default_name(self, uses_remote: bool) -> str:
        """A branch's name or a commit, never HEAD: the name is stored with the issue, and HEAD moves."""
        named = self._settings.run.base
        if not named or named == f"{self._remote.name}/HEAD":
            named = await self._remote.default_branch(ask=uses_remote)
        if named and named.startswith(("HEAD~", "HEAD^", "@~", "@^")):
            return await self._repository.commit_of(named) or named
        if named and named not in ("HEAD", "@"):
            return named.removeprefix(f"{self._remote.name}/")
        current = await self._repository.git.attempt("symbolic-ref", "-q", "HEAD")
        if not current.ok:
            raise EarnestError(
                "No branch is checked out to start from.",
                "Check one out, or name it with --base or as `base` under [run].",
            )
        return current.text.removeprefix("refs/heads/")

    async def tip(self, branch: str, uses_remote: bool) -> str:
        """The branch's latest commit: fetched from the remote, or else as this clone has it."""
        if not uses_remote:
            return await self._repository.newest(branch, self._remote.name)
        if commit := (await self._remote.fetch(branch)).get(branch):
            return commit
        raise EarnestError(
            f"{self._remote.name} has no branch {branch}.", "Push it, or name another with --base."
        )

    async def adopted_tip(self, branch: str, uses_remote: bool) -> str:
        """A person's branch as this clone has it, else as the remote does."""
        is_away = uses_remote and not await self._repository.commit_of(f"refs/heads/{branch}")
        pushed = (await self._remote.fetch(branch)).get(branch) if is_away else None
        return pushed or await self._repository.newest(branch, self._remote.name, flag="--branch")

    async def get(self, name: str, uses_remote: bool) -> Base:
        if known := self._bases.get((name, uses_remote)):
            return known
        async with self._reading:
            if (name, uses_remote) not in self._bases:
                commit = await self.tip(name, uses_remote)
                rules = await check_config_for(self._settings, self._repository, commit)
                instructions = await self._repository.file_at(commit, "AGENTS.md")
                self._bases[name, uses_remote] = Base(
                    name, commit, rules, instructions, self._repository, self._launcher
                )
        return self._bases[name, uses_remote]

    def warm_up(self, base: Base, commit: str) -> None:
        """Runs the checks on the commit in the background, while the plan is being written."""

        async def run_baseline() -> None:
            await anyio.sleep(_PLANNERS_HEAD_START)
            # The step that needs the result meets the same error, and reports it.
            with suppress(EarnestError, OSError):
                await base.verifier.baseline(commit)

        if (base.name, commit) not in self._warmed:
            self._warmed.add((base.name, commit))
            self._background.start_soon(run_baseline)
