"""Carries installed dependencies from one check tree to the next, where that cannot change a result.

They are kept only as setup left them, and given only to a tree with the same manifests, whose setup then
runs as usual and finds little to do.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from earnest.core.record import digest
from earnest.evidence.checkout import remove

_FOLDERS = (".venv", "node_modules", "target")
_MANIFESTS = GitIgnoreSpec.from_lines(
    """
    pyproject.toml setup.py setup.cfg uv.toml .python-version *requirements*.txt *constraints*.txt
    **/requirements/* *.lock *.lockb *-lock.json *-lock.yaml npm-shrinkwrap.json package.json
    pnpm-workspace.yaml .npmrc .yarnrc* *.patch Cargo.toml rust-toolchain*
    """.split()  # noqa: SIM905
)
# These bring a folder that exists up to date. Any other command might take its presence for being done.
_INSTALLER = re.compile(
    r"(cd|uv sync|poetry install|pdm (install|sync)|python3? -m venv|\S*pip install"
    r"|\S*python3? -m pip install|(npm|pnpm|yarn|bun) install|cargo (fetch|build|test --no-run)"
    r"|echo|rm)( [^;|&`$]*)?"
)


class _Stamp(NamedTuple):
    mode: int
    size: int
    modified: int
    changed: int


class DependencyCache:
    """Saves a tree's installed dependencies, and restores them in the next tree."""

    def __init__(self, tree: Path, cache: Path, setup: str) -> None:
        """`tree` holds committed files only."""
        self._tree, self._cache = tree, cache
        self._stamps: dict[Path, dict[str, _Stamp]] = {}
        reusable = all(_INSTALLER.fullmatch(step.strip(" ()")) for step in setup.split("&&"))
        manifests = sorted(_manifests_in(tree, setup)) if reusable else []
        contents = [hashlib.sha256((tree / manifest).read_bytes()).hexdigest() for manifest in manifests]
        self._key = digest(setup, ascii(manifests), contents)
        places = {manifest.parent / name for manifest in manifests for name in _FOLDERS}
        self._folders = sorted(place for place in places if not os.path.lexists(tree / place))

    def restore(self) -> None:
        taken = self._cache / "moving"
        remove(taken)
        if (self._cache / self._key).is_dir():
            (self._cache / self._key).rename(taken)
            for folder in self._folders:
                if (taken / folder).is_dir():
                    (taken / folder).rename(self._tree / folder)

    def record_installed(self) -> None:
        """Notes what setup installed."""
        installed = (folder for folder in self._folders if self._is_own(folder))
        self._stamps = {folder: dict(_stamps(self._tree / folder)) for folder in installed}

    def save(self) -> None:
        """Keeps the sealed files for the next tree, unless a check has changed any of them."""
        if not self._stamps:
            return
        remove(self._cache)
        draft = self._cache / "moving"
        for folder, sealed in self._stamps.items():
            now = dict(_stamps(self._tree / folder)) if self._is_own(folder) else {}
            if not sealed.items() <= now.items():
                return
            for added in sorted(now.keys() - sealed.keys()):
                remove(Path(added))
            (draft / folder).parent.mkdir(parents=True, exist_ok=True)
            (self._tree / folder).rename(draft / folder)
        draft.rename(self._cache / self._key)

    def _is_own(self, folder: Path) -> bool:
        """What a link leads to may be the user's, and must be neither moved nor thinned out."""
        path = self._tree.resolve() / folder
        return path.is_dir() and path.resolve() == path


def _manifests_in(tree: Path, setup: str) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(tree):
        subfolders[:] = [name for name in subfolders if name not in (".git", *_FOLDERS)]
        for name in names:
            path = Path(folder, name).relative_to(tree)
            if (_MANIFESTS.match_file(path) or name in setup) and (tree / path).is_file():
                yield path


def _stamps(folder: Path | str) -> Iterator[tuple[str, _Stamp]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            facts = entry.stat(follow_symlinks=False)
            if entry.is_dir(follow_symlinks=False):
                yield entry.path, _Stamp(facts.st_mode, 0, 0, 0)
                yield from _stamps(entry.path)
            else:
                # Installers link files from their caches, and each new link moves the change time.
                changed = facts.st_ctime_ns if facts.st_nlink == 1 else 0
                yield entry.path, _Stamp(facts.st_mode, facts.st_size, facts.st_mtime_ns, changed)
