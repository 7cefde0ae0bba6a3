"""Runs checks in a tree, unless the same run is in the cache."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib import metadata
from pathlib import Path

from anyio.to_thread import run_sync

from earnest.core.record import digest
from earnest.evidence.config import CheckConfig
from earnest.evidence.coverage.events import NO_LINES, Watched
from earnest.evidence.mutation.run import MutationPlan, MutationRun
from earnest.evidence.run_cache import RunCache
from earnest.evidence.siblings import Siblings
from earnest.evidence.tree_pool import TreePool
from earnest.evidence.tree_run import Task, TreeRun, TreeRunner
from earnest.git.refs import BaseBranch
from earnest.git.repository import Repository
from earnest.git.standalone import Snapshot
from earnest.system.environment import child_environment
from earnest.system.launcher import Launcher

NOT_RUN = TreeRun()


class CheckRunner:
    """Runs checks through the run cache. A verifier runs them in no other way."""

    def __init__(
        self,
        repository: Repository,
        config: CheckConfig,
        launcher: Launcher,
        fresh: bool,
        announce: Callable[[str], None],
        since: float | None = None,
        base: BaseBranch | None = None,
    ) -> None:
        self._repository, self._config, self._launcher = repository, config, launcher
        self._announce = announce
        self._pool = TreePool(repository, config, launcher, fresh, base)
        self._cache = RunCache(repository.state_dir / "evidence", fresh=fresh, since=since)

    @property
    def siblings(self) -> Siblings:
        return self._pool.siblings

    async def all_checks(
        self, what: str, snapshot: Snapshot, known: TreeRun = NOT_RUN, watched: Watched = NO_LINES
    ) -> TreeRun:
        return await self.run(what, snapshot, [Task(check) for check in self._config.checks], known, watched)

    async def run(
        self,
        what: str,
        snapshot: Snapshot,
        tasks: Sequence[Task],
        known: TreeRun = NOT_RUN,
        watched: Watched = NO_LINES,
    ) -> TreeRun:
        """Runs the tasks, or returns the cached run.

        `what` names the tree for the user. A failure that is in `known` too is not retried. `watched` is not
        part of the cache key, so a change's run serves as the base of the next change.
        """
        if not tasks:
            return NOT_RUN

        async def work(logs: Path) -> TreeRun:
            self._announce(what)
            return await TreeRunner(self._pool, snapshot, tasks, logs, watched).run(known.checks)

        return await self._cache.get_or_run(
            digest(snapshot.tree, tasks, await self._cache_key_inputs(), *self._base_if_named(snapshot)),
            TreeRun,
            work,
            lambda run: run.answers(watched),
        )

    async def mutants(self, plan: MutationPlan) -> MutationRun:
        async def work(logs: Path) -> MutationRun:
            self._announce("the mutants")
            return await plan.run(self._pool, logs)

        key = digest(plan.snapshot.tree, plan.key, await self._cache_key_inputs())
        return await self._cache.get_or_run(key, MutationRun, work)

    def _base_if_named(self, snapshot: Snapshot) -> list[str]:
        """The base commit, for the cache key, if a check names a remote branch and so may depend on it."""
        base = self._pool.base
        is_named = base and any(f"{base.remote}/" in check.run for check in self._config.checks)
        return [snapshot.base or snapshot.commit] if is_named else []

    async def _cache_key_inputs(self) -> object:
        """All that goes into a run besides the tree and the checks."""
        config, launcher = self._config, self._launcher
        copied = await run_sync(self._pool.given_contents) if config.copy or self.siblings.paths else []
        variables = sorted(child_environment(launcher.pass_env, {}).items())
        return (
            _version(),
            config.setup,
            copied,
            ascii(variables),
            launcher.sandbox,
            launcher.writable,
            launcher.hidden,
            (launcher.network, launcher.allow, launcher.limits),
            config.services,
        )


@cache
def _version() -> str:
    return metadata.version("earnest")
