"""A tree in which checks can run: set up, with its services started, and a lock shared with other trees."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import anyio

from earnest.config.schema import Check
from earnest.evidence.coverage.events import NO_LINES, Watched
from earnest.evidence.rule.check_outcome import CheckOutcome
from earnest.evidence.runners.focus import Focus
from earnest.evidence.runners.run import run_check
from earnest.evidence.tree_pool import TreePool
from earnest.git.standalone import Snapshot
from earnest.system.launcher import Launcher
from earnest.system.locks import shared_or_exclusive
from earnest.system.services import running_services


@dataclass(frozen=True)
class CheckTree:
    """One checkout from the pool, with the launcher that reaches its services."""

    path: Path
    missing_submodules: tuple[str, ...]
    launcher: Launcher
    lock: Path
    """Held by every running check of the repository, in any process."""

    async def run(
        self,
        check: Check,
        scratch: Path,
        only: tuple[str, ...] | None = None,
        focus: Focus | None = None,
        watched: Watched = NO_LINES,
        *,
        alone: bool = False,
        limit: float | None = None,
    ) -> CheckOutcome:
        """`run_check`, after waiting until no other check runs if `alone` or the check itself says so.

        Raises `TimeoutError` after `limit` seconds, not counting the wait.
        """
        async with shared_or_exclusive(self.lock, exclusive=alone or check.exclusive):
            with anyio.fail_after(limit):
                return await run_check(check, self.path, self.launcher, scratch, only, focus, watched)


@asynccontextmanager
async def open_check_tree(pool: TreePool, snapshot: Snapshot, setup_log: Path) -> AsyncIterator[CheckTree]:
    """Sets up a tree and starts its services. A failure raises an `EarnestError` of kind `setup`."""
    async with (
        pool.tree(snapshot, setup_log) as (path, missing),
        running_services(pool.rules.services, pool.launcher, path, setup_log.parent) as launcher,
    ):
        yield CheckTree(path, tuple(missing), launcher, pool.repository.state_dir / "evidence" / "running")
