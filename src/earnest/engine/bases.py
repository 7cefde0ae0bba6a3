"""Base branches: where work starts, and what its pull request targets."""

from __future__ import annotations

import shlex
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import anyio
from anyio.abc import TaskGroup
from msgspec import json, structs

from earnest.config.schema import Settings
from earnest.core.evidence import Evidence
from earnest.core.job import ChecksOrigin
from earnest.core.record import digest
from earnest.errors import EarnestError
from earnest.evidence.committed_settings import settings_at, settings_for_base
from earnest.evidence.config import CheckConfig, check_config_for
from earnest.git.refs import BaseBranch
from earnest.git.remote import Remote
from earnest.git.repository import Repository
from earnest.system.launcher import Launcher

if TYPE_CHECKING:
    from earnest.evidence.verifier import Verifier

_PLANNERS_HEAD_START = 0.2
_TIP_CACHE_SECONDS = 5


@dataclass(frozen=True)
class Base:
    """A base branch, as it was when this run first needed it."""

    name: str
    commit: str
    rules: CheckConfig
    instructions: str
    """Its AGENTS.md."""
    repository: Repository
    launcher: Launcher
    settings: Settings
    """The settings that `rules` came from."""
    origin: ChecksOrigin
    _variants: dict[str, Base] = field(default_factory=dict, init=False, compare=False)
    _flags: dict[str, str] = field(default_factory=dict, init=False, compare=False)
    _chosen: list[Base] = field(default_factory=list, init=False, compare=False)
    _choosing: anyio.Lock = field(default_factory=anyio.Lock, init=False, compare=False)

    def with_rules(self, rules: CheckConfig) -> Base:
        return self._variants.setdefault(digest(rules), replace(self, rules=rules))

    async def with_chosen_plan(self, notify: Callable[[str], None]) -> Base:
        """This base with the detected check plan that works here. Plans are tried once per repository."""
        if self.rules.candidates is None or self.rules.plan:
            return self
        from earnest.evidence.plan_choice import choose_plan  # Deferred: configured checks start without it.

        async with self._choosing:
            if not self._chosen:
                rules = await choose_plan(
                    self.rules,
                    self.repository,
                    self.launcher,
                    self.commit,
                    reuse_last_choice=True,
                    announce=lambda what: notify(f"Checking {what}…"),
                )
                self._chosen.append(self.with_rules(rules))
        return self._chosen[0]

    async def reproducible(self, evidence: Evidence) -> Evidence:
        """Adds flags to the evidence's `verify` command for any checks that differ from the base commit's."""
        if evidence.base not in self._flags:
            project = self.settings.run.project
            settings = await settings_at(self.repository, evidence.base, project)
            committed = await check_config_for(settings, self.repository, evidence.base)
            chosen = f" --project {shlex.quote(project)}" if project else ""
            self._flags[evidence.base] = chosen + _rules_flag(self.rules, committed)
        return structs.replace(evidence, reproduce=evidence.reproduce + self._flags[evidence.base])

    @cached_property
    def verifier(self) -> Verifier:
        return self.new_verifier()

    def new_verifier(self, fresh: bool = False) -> Verifier:
        from earnest.evidence.verifier import Verifier  # Deferred: the planner starts without it.

        branch = BaseBranch(self.settings.forge.remote, self.name)
        return Verifier(self.repository, self.rules, self.launcher, fresh=fresh, base_branch=branch)


def _rules_flag(rules: CheckConfig, committed: CheckConfig) -> str:
    if rules.plan and committed.candidates == rules.candidates:  # `verify` chooses among the same plans.
        committed = committed.with_plan(rules.plan)
    # `require` and the mutation budget have flags of their own, and `verify` does not use challenges.
    named = {"require": rules.require} if rules.require != "none" else {}
    budget = committed.mutation_budget if rules.mutation_budget is None else rules.mutation_budget
    if rules == structs.replace(committed, **named, mutation_budget=budget, challenges=rules.challenges):
        return ""
    return f" --rules {shlex.quote(json.encode(structs.replace(rules, candidates=None)).decode())}"


class Bases:
    """Finds base branches, and reads each one's checks once for a run."""

    def __init__(
        self, repository: Repository, settings: Settings, launcher: Launcher, background: TaskGroup
    ) -> None:
        self._repository, self._settings, self._launcher = repository, settings, launcher
        self._remote, self._background = Remote(repository.git, settings.forge.remote), background
        self._push_remote = Remote(repository.git, settings.forge.branch_remote)
        self._reading = anyio.Lock()
        self._bases: dict[tuple[str, bool], Base] = {}
        self._recent: dict[tuple[str, bool], tuple[float, str]] = {}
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

    async def recent_tip(self, branch: str, uses_remote: bool) -> str:
        """`tip`, cached for a few seconds, since the daemon asks for it for each issue at every poll."""
        until, commit = self._recent.get((branch, uses_remote), (0.0, ""))
        if time.monotonic() > until:
            commit = await self.tip(branch, uses_remote)
            self._recent[branch, uses_remote] = time.monotonic() + _TIP_CACHE_SECONDS, commit
        return commit

    async def adopted_tip(self, branch: str, uses_remote: bool) -> str:
        """A person's branch as this clone has it, else as the remote does."""
        is_away = uses_remote and not await self._repository.commit_of(f"refs/heads/{branch}")
        pushed = (await self._push_remote.fetch(branch)).get(branch) if is_away else None
        return pushed or await self._repository.newest(branch, self._push_remote.name, flag="--branch")

    async def get(self, name: str, uses_remote: bool) -> Base:
        if known := self._bases.get((name, uses_remote)):
            return known
        async with self._reading:
            if (name, uses_remote) not in self._bases:
                commit = await self.tip(name, uses_remote)
                settings, origin = await settings_for_base(self._repository, self._settings, commit)
                rules = await check_config_for(settings, self._repository, commit)
                instructions = await self._repository.file_at(commit, "AGENTS.md")
                self._bases[name, uses_remote] = Base(
                    name, commit, rules, instructions, self._repository, self._launcher, settings, origin
                )
        return self._bases[name, uses_remote]

    def warm_up(self, base: Base, commit: str) -> None:
        """Runs the checks on the commit in the background, while the plan is being written."""

        async def run_baseline() -> None:
            await anyio.sleep(_PLANNERS_HEAD_START)
            # The step that needs the result meets the same error, and reports it.
            with suppress(EarnestError, OSError):
                await base.verifier.baseline(commit)

        if (key := (digest(base.rules), commit)) not in self._warmed:
            self._warmed.add(key)
            self._background.start_soon(run_baseline)
