"""The folders in which checks run. Each has one user at a time, and its path stays the same."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from anyio.to_thread import run_sync

from earnest.evidence.checkout import Snapshot, check_out, remove
from earnest.evidence.config import CheckConfig
from earnest.evidence.dependency_cache import DependencyCache
from earnest.evidence.setup import copied_contents, copy_files, run_setup
from earnest.git.repository import Repository
from earnest.system.files import writing
from earnest.system.launcher import Command, Launcher
from earnest.system.locks import Lock, try_lock

_COMPILE_SECONDS = 300


@dataclass(frozen=True)
class TreePool:
    """Lends out checkouts that are set up for running checks."""

    repository: Repository
    rules: CheckConfig
    launcher: Launcher
    fresh: bool = False
    """Install everything anew."""

    @asynccontextmanager
    async def tree(self, snapshot: Snapshot, setup_log: Path) -> AsyncIterator[tuple[Path, list[str]]]:
        """A clean checkout that is set up, and its empty submodules. Failed setup raises the kind `setup`."""
        slot, lock = self._free_slot()
        # Some projects expect their folder's usual name.
        tree = slot / "tree" / self.repository.root.name
        with lock:
            with writing(slot):
                if tree.parent.exists():
                    # Its last user did not finish, and may have left a check running there.
                    await self.launcher.end_orphans()
                    await run_sync(remove, tree.parent)
                tree.mkdir(parents=True)
                missing = await check_out(self.repository.common_dir, self.repository.root, snapshot, tree)
            dependencies = await self._set_up(tree, slot / "dependencies", setup_log)
            yield tree, missing
            with writing(slot):
                if dependencies:
                    await self._keep(dependencies, setup_log.with_name("compile.log"))
                await run_sync(remove, tree.parent)

    def _free_slot(self) -> tuple[Path, Lock]:
        number = 1
        while not (lock := _take_slot(self.repository, str(number))):
            number += 1
        return self.repository.data_dir / "checks" / str(number), lock

    async def _set_up(self, tree: Path, cache: Path, log: Path) -> DependencyCache | None:
        await copy_files(tree, self.rules, self.repository)
        if not self.rules.setup:
            return None
        copied = await run_sync(copied_contents, self.rules, self.repository.root)
        with writing(cache):
            dependencies = await run_sync(DependencyCache, tree, cache, self.rules.setup, copied)
            is_set_up = not self.fresh and await run_sync(dependencies.restore)
        if not is_set_up:
            await run_setup(tree, self.rules, self.launcher, log)
        await run_sync(dependencies.record_installed)
        return dependencies

    async def _keep(self, dependencies: DependencyCache, log: Path) -> None:
        """A check's bytecode is not trusted, but compiling its dependencies in every tree would be slow."""
        for venv, modules in (await run_sync(dependencies.undo_checks)).items():
            if (python := venv / "bin/python").exists():
                argv = [str(python), "-I", "-S", "-m", "compileall", "-q", "-i", "-"]
                listing = os.fsencode("\n".join(modules))
                await self.launcher.run(
                    Command(argv, venv, log, _COMPILE_SECONDS, stdin=listing, writable=[venv])
                )
        await run_sync(dependencies.save)


def remove_idle_trees(repository: Repository) -> None:
    """Frees the dependencies that they keep. The next check installs them again."""
    for slot in repository.data_dir.glob("checks/*"):
        if lock := _take_slot(repository, slot.name):
            with lock, writing(slot):
                remove(slot)


def _take_slot(repository: Repository, name: str) -> Lock | None:
    # Beside the journal, so that removing the trees does not remove a lock that is held.
    return try_lock(repository.state_dir / "evidence" / "slots" / name, "checks")
