"""The folders in which checks run. Each has one user at a time, and its path stays the same."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from anyio.to_thread import run_sync

from earnest.errors import EarnestError
from earnest.evidence.config import CheckConfig
from earnest.evidence.dependency_cache import DependencyCache
from earnest.evidence.setup import copied_contents, copy_files, run_setup
from earnest.evidence.siblings import Siblings, find_siblings
from earnest.evidence.slots import Slot, keep_within_limits, size_of
from earnest.git.refs import BaseBranch
from earnest.git.repository import Repository
from earnest.git.standalone import Clone, Snapshot
from earnest.system.files import remove, writing
from earnest.system.launcher import Command, Launcher
from earnest.system.locks import Lock

_COMPILE_SECONDS = 300


@dataclass(frozen=True)
class TreePool:
    """A pool of checkouts that are set up for running checks."""

    repository: Repository
    rules: CheckConfig
    launcher: Launcher
    fresh: bool = False
    """Install everything anew."""
    base: BaseBranch | None = None

    @cached_property
    def siblings(self) -> Siblings:
        return find_siblings(self.repository.root, self.rules, self.launcher.hidden)

    def given_contents(self) -> list[str]:
        """Fingerprints of what trees get besides their commit."""
        return [*copied_contents(self.rules, self.repository.root), *self.siblings.fingerprints()]

    @asynccontextmanager
    async def tree(self, snapshot: Snapshot, setup_log: Path) -> AsyncIterator[tuple[Path, list[str]]]:
        """Yields a clean, set-up checkout and its empty submodules. Failed setup raises with kind `setup`."""
        slot, lock = self._free_slot()
        # Some projects expect their folder's usual name.
        tree = slot.trees.joinpath(*self.repository.root.parts[-max(1, self.siblings.levels) :])
        with lock:
            missing = await self._check_out(snapshot, slot, tree)
            try:
                dependencies = await self._set_up(tree, slot.dependencies, setup_log)
            except EarnestError:
                with writing(slot.path):
                    await run_sync(remove, slot.trees)
                raise
            yield tree, missing
            with writing(slot.path):
                if dependencies:
                    await self._keep(dependencies, setup_log.with_name("compile.log"))
                await run_sync(remove, slot.trees)
            if dependencies:
                slot.note_use(dependencies.size or await run_sync(size_of, slot.dependencies))
        if dependencies:
            await run_sync(keep_within_limits, self.repository)

    def _free_slot(self) -> tuple[Slot, Lock]:
        number = 1
        while not (lock := (slot := Slot.of(self.repository, str(number))).take()):
            number += 1
        return slot, lock

    async def _check_out(self, snapshot: Snapshot, slot: Slot, tree: Path) -> list[str]:
        with writing(slot.path):
            if slot.trees.exists():
                # Its last user did not finish, and may have left a check running there.
                await self.launcher.end_orphans()
                await run_sync(remove, slot.trees)
            tree.mkdir(parents=True)
            slot.note_use()
            clone = Clone(self.repository.common_dir, self.repository.root)
            missing = await clone.check_out(snapshot, tree, self.base)
        for path in self.siblings.paths:
            await self.siblings.copy(path, tree)
        return missing

    async def _set_up(self, tree: Path, cache: Path, log: Path) -> DependencyCache | None:
        await copy_files(tree, self.rules, self.repository)
        if not self.rules.setup:
            return None
        given = await run_sync(self.given_contents)
        beside = [self.siblings.place_of(path, tree) for path in self.siblings.paths]
        with writing(cache):
            dependencies = await run_sync(DependencyCache, tree, cache, self.rules.setup, given)
            # What setup builds in a sibling folder is not cached, so setup must run again if there is one.
            is_set_up = not self.fresh and await run_sync(dependencies.restore, not beside)
        if not is_set_up:
            await run_setup(tree, self.rules, self.launcher, log, beside)
        await run_sync(dependencies.record_installed)
        return dependencies

    async def _keep(self, dependencies: DependencyCache, log: Path) -> None:
        """Caches the dependencies with fresh bytecode.

        A check's own is untrusted, and compiling in every tree would be slow.
        """
        for venv, modules in (await run_sync(dependencies.undo_checks)).items():
            if (python := venv / "bin/python").exists():
                argv = [str(python), "-I", "-S", "-m", "compileall", "-q", "-i", "-"]
                listing = os.fsencode("\n".join(modules))
                await self.launcher.run(
                    Command(argv, venv, log, _COMPILE_SECONDS, stdin=listing, writable=[venv])
                )
        await run_sync(dependencies.save)
