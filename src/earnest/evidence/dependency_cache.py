"""Reuses installed dependencies in the next check tree, where that cannot change a result.

They are saved exactly as setup left them, and restored only in a tree with the same manifests. Setup there
has little to do, or is skipped (see `setup_reuse`).
"""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
from pathspec import GitIgnoreSpec

from earnest.core.record import digest
from earnest.evidence.setup_reuse import FinishedSetup, SetupInputs
from earnest.system.files import remove

_FOLDERS = (".venv", "node_modules", "target")
_MANIFESTS = GitIgnoreSpec.from_lines(
    """
    pyproject.toml setup.py setup.cfg uv.toml .python-version *requirements*.txt *constraints*.txt
    **/requirements/* *.lock *.lockb *-lock.json *-lock.yaml npm-shrinkwrap.json package.json
    pnpm-workspace.yaml .npmrc .yarnrc* *.patch Cargo.toml rust-toolchain* go.mod go.sum .pnpmfile.cjs
    """.split()  # noqa: SIM905
)
# These commands update an existing folder. Any other might see the folder and skip its work.
_INSTALLER = re.compile(
    r"(cd|uv sync|poetry install|pdm (install|sync)|python3? -m venv|\S*pip install"
    r"|\S*python3? -m pip install|(npm|pnpm|yarn|bun) install|cargo (fetch|build|test --no-run)"
    r"|echo|rm)( [^;|&`$]*)?"
)
_BYTECODE = re.compile(r"/__pycache__/([^/.]+)\.cpython-\d+\.pyc$")
_FINISHED = "finished-setup.json"


class _Stamp(NamedTuple):
    mode: int
    size: int
    modified: int
    changed: int


class DependencyCache:
    """Saves a tree's installed dependencies, and restores them in the next tree."""

    def __init__(self, tree: Path, cache: Path, setup: str, copied: Sequence[str] = ()) -> None:
        """`tree` is not set up yet. `copied` fingerprints the files that it was given."""
        self._tree, self._cache = tree, cache
        self._stamps: dict[Path, dict[str, _Stamp]] = {}
        self._finished: FinishedSetup | None = None
        self._before = dict(_files_in(tree))
        files = sorted(self._before)
        manifests = [
            f for f in files if (_MANIFESTS.match_file(f) or f.name in setup) and (tree / f).is_file()
        ]
        self._inputs = SetupInputs(tree, setup, files, manifests)
        self._updates = all(_INSTALLER.fullmatch(step.strip(" ()")) for step in setup.split("&&"))
        if not (self._updates or self._inputs.only_installs):
            manifests = []
        contents = [hashlib.sha256((tree / manifest).read_bytes()).hexdigest() for manifest in manifests]
        self._key = digest(setup, ascii(manifests), contents, copied)
        places = {manifest.parent / name for manifest in manifests for name in _FOLDERS}
        self._folders = sorted(place for place in places if not os.path.lexists(tree / place))

    def restore(self, may_skip_setup: bool = True) -> bool:
        """Restores the saved dependencies in the tree. True if setup can then be skipped."""
        taken = self._cache / "moving"
        remove(taken)
        if not (self._cache / self._key).is_dir():
            return False
        (self._cache / self._key).rename(taken)
        self._finished = self._still_valid(taken) if may_skip_setup else None
        for folder in self._folders if self._finished or self._updates else ():
            if (taken / folder).is_dir():
                (taken / folder).rename(self._tree / folder)
        for file, content in self._finished.by_products.items() if self._finished else ():
            (self._tree / file).parent.mkdir(parents=True, exist_ok=True)
            (self._tree / file).write_bytes(content)
        return self._finished is not None

    def record_installed(self) -> None:
        """Notes what setup installed."""
        installed = (folder for folder in self._folders if self._is_own(folder))
        self._stamps = {folder: dict(_stamps(self._tree / folder)) for folder in installed}
        if self._stamps and self._finished is None:
            written = {file for file, _ in self._before.items() ^ set(_files_in(self._tree))}
            self._finished = self._inputs.finished(self._stamps, written)

    def undo_checks(self) -> dict[Path, list[str]]:
        """Removes what checks added to the dependency folders. If they changed a file, nothing is saved.

        Returns the modules whose bytecode was removed, by virtual environment.
        """
        modules: dict[Path, list[str]] = {}
        for folder, sealed in self._stamps.items():
            now = dict(_stamps(self._tree / folder)) if self._is_own(folder) else {}
            if not sealed.items() <= now.items():
                self._stamps = {}
                return {}
            for added in sorted(now.keys() - sealed.keys()):
                remove(Path(added))
                source = _BYTECODE.sub(r"/\1.py", added)
                if source in sealed and folder.name == ".venv":
                    modules.setdefault(self._tree / folder, []).append(source)
        return modules

    @property
    def size(self) -> int:
        """The bytes that setup installed."""
        return sum(stamp.size for stamps in self._stamps.values() for stamp in stamps.values())

    def save(self) -> None:
        """Saves the folders for the next tree. Call `undo_checks` first."""
        if not self._stamps:
            return
        remove(self._cache)
        draft = self._cache / "moving"
        for folder in self._stamps:
            (draft / folder).parent.mkdir(parents=True, exist_ok=True)
            (self._tree / folder).rename(draft / folder)
        if self._finished:
            (draft / _FINISHED).write_bytes(msgspec.json.encode(self._finished))
        draft.rename(self._cache / self._key)

    def _still_valid(self, saved: Path) -> FinishedSetup | None:
        try:
            finished = msgspec.json.decode((saved / _FINISHED).read_bytes(), type=FinishedSetup)
        except (FileNotFoundError, msgspec.DecodeError):
            return None  # Setup then runs.
        venvs = (saved / folder for folder in self._folders if folder.name == ".venv")
        lost_python = any(venv.is_dir() and not (venv / "bin/python").exists() for venv in venvs)
        places = (self._tree.resolve() / file for file in finished.by_products)
        behind_link = any(place.resolve() != place for place in places)
        return finished if self._inputs.match(finished) and not (lost_python or behind_link) else None

    def _is_own(self, folder: Path) -> bool:
        """Whether it is a real folder of the tree.

        A symlink's target may be the user's, and must not change.
        """
        path = self._tree.resolve() / folder
        return path.is_dir() and path.resolve() == path


def _files_in(tree: Path) -> Iterator[tuple[Path, int]]:
    """The tree's files with their modification times, except dependencies and caches."""
    for folder, subfolders, names in os.walk(tree):
        subfolders[:] = [name for name in subfolders if name not in (".git", "__pycache__", *_FOLDERS)]
        here = Path(folder).relative_to(tree)
        for name in (*names, *(name for name in subfolders if Path(folder, name).is_symlink())):
            yield here / name, Path(folder, name).lstat().st_mtime_ns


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
