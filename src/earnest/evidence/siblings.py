"""Folders beside the user's checkout that the project names by a relative path, such as `../lib`.

Trees get copies: an installer writes into such a folder, and the user's own must stay as it is.
"""

import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from anyio.to_thread import run_sync

from earnest.core.record import digest
from earnest.evidence.config import CheckConfig
from earnest.git.cli import Git
from earnest.git.excludes import TOOL_CACHES
from earnest.git.repository import Repository
from earnest.git.standalone import Clone, Snapshot
from earnest.system.copy import Copier, fingerprint, walk
from earnest.system.files import remove, write_atomically, writing
from earnest.system.locks import locked
from earnest.system.sandbox_paths import hidden_paths

MOST_BYTES, MOST_FILES = 1_000_000_000, 100_000
_DEPTH = 2
"""Levels of folders in which manifests are looked for, and levels above the checkout that may be named."""
_LARGEST_MANIFEST = 300_000
_MANIFEST = re.compile(
    r"pyproject\.toml|setup\.(cfg|py)|.*requirements.*\.(txt|in)|Pipfile|(tox|pytest)\.ini|conftest\.py"
    r"|package\.json|pnpm-workspace\.yaml|[jt]sconfig.*\.json|(jest|vite|vitest)\.config\.\w+"
    r"|Cargo\.toml|go\.(mod|work)|Makefile|justfile"
)
_RELATIVE_PATH = re.compile(r"(?<![\w.-])(?:\.\./)+[\w@+-][\w@./+-]*")
_RECORDS = "siblings"
_OWN_FOLDERS = ("checks", "issues", "scratch", _RECORDS)
_CACHES = (".venv", ".tox", ".nox", "__pycache__", ".pytest_cache", ".mypy_cache")
_BUILDS = ("venv", "target")
"""Left out only at a project's top: further down, source may have such a name."""


@dataclass(frozen=True)
class Siblings:
    """The folders outside a checkout that its project refers to."""

    root: Path
    paths: tuple[Path, ...] = ()
    too_large: tuple[Path, ...] = ()
    skip: frozenset[str] = frozenset()

    @property
    def levels(self) -> int:
        """How many levels above the checkout the siblings reach."""
        return max((self.name_of(path).count("../") for path in self.paths), default=0)

    def name_of(self, path: Path) -> str:
        return os.path.relpath(path, self.root)

    def fingerprints(self) -> list[str]:
        with writing(self.root.parent):
            return [digest(ascii(self.name_of(path)), fingerprint(path, self.skip)) for path in self.paths]

    def place_of(self, path: Path, tree: Path) -> Path:
        return Path(os.path.normpath(tree / self.name_of(path)))

    async def copy(self, path: Path, tree: Path) -> None:
        """Copies a sibling to where the tree expects it, with its git history for version numbers."""
        levels, place = self.name_of(path).count("../"), self.place_of(path, tree)
        above = self.root.parents[levels - 1]
        with writing(place):
            await run_sync(Copier(above, tree.parents[levels - 1], self.skip).copy, [path.relative_to(above)])
            if (path / ".git").exists() and not (place / ".git").exists():
                found = await Git(path).attempt(
                    "rev-parse", "--path-format=absolute", "--git-common-dir", "HEAD"
                )
                if found.ok:
                    git_dir, head = found.text.split("\n")
                    await Clone(Path(git_dir), path).create_git_folder(Snapshot(head, head), place)
                    await Git(place).run("read-tree", head)


def find_siblings(root: Path, rules: CheckConfig, hidden: Sequence[str]) -> Siblings:
    """Finds siblings in the checkout's manifests and commands. Paths that the sandbox hides are skipped."""
    commands = [(root, rules.setup), *((root / check.dir, check.run) for check in rules.checks)]
    named = [*(path for folder, text in commands for path in _named_in(text, folder)), *_named_below(root)]
    pending = [path for path in named if not path.is_relative_to(root)]
    if not pending:
        return Siblings(root)
    private = hidden_paths(hidden, root)
    skip = frozenset({*_CACHES, *map(str, private)})
    found: list[Path] = []
    too_large: list[Path] = []
    while pending:
        path = _whole_project(pending.pop(0), root)
        if not path or any(map(path.is_relative_to, (*found, *too_large))):
            continue
        if any(map(path.resolve().is_relative_to, private)):
            continue
        inside = (
            path / place.relative_to(path.resolve()) for place in private if path.resolve() in place.parents
        )
        skip |= {*map(str, (*inside, *map(path.joinpath, _BUILDS)))}
        if _is_too_large(path, skip):
            too_large.append(path)
        else:
            found = [*(other for other in found if not other.is_relative_to(path)), path]
            pending += _named_below(path) if path.is_dir() else ()
    return Siblings(root, tuple(sorted(found)), tuple(too_large), skip)


async def share_siblings(
    siblings: Siblings, repository: Repository, worktree: Path, notify: Callable[[str], None]
) -> list[Path]:
    """Copies the siblings beside a worktree. Worktrees share the copies until the original changes."""
    places = []
    for path, current in zip(siblings.paths, siblings.fingerprints(), strict=True):
        place = siblings.place_of(path, worktree)
        record = repository.data_dir / _RECORDS / digest(bytes(place))
        async with locked(repository.state_dir / "siblings.lock", None):
            is_ours = record.exists() or not os.path.lexists(place)
            if not is_ours or (place.parent == repository.data_dir and place.name in _OWN_FOLDERS):
                continue
            wanted = f"{current}\n".encode() + bytes(place)
            if not (place.exists() and record.read_bytes() == wanted):
                await run_sync(_set_edits_aside, repository, place, record, notify)
                write_atomically(record, b"\n" + bytes(place), durable=False)
                await run_sync(remove, place)
                await siblings.copy(path, worktree)
                write_atomically(record, wanted, durable=False)
        places.append(place)
    return places


def remove_shared_siblings(repository: Repository, notify: Callable[[str], None]) -> None:
    """Removes the shared copies. Call this when no worktree is left to use them."""
    for record in repository.data_dir.glob(f"{_RECORDS}/*"):
        place = Path(os.fsdecode(record.read_bytes().partition(b"\n")[2]))
        with writing(place):
            if repository.data_dir in place.parents:
                _set_edits_aside(repository, place, record, notify)
                remove(place)
            record.unlink()


def _set_edits_aside(
    repository: Repository, place: Path, record: Path, notify: Callable[[str], None]
) -> None:
    """Keeps the files that were written in a copy after it was made, except for caches and builds."""
    if not place.exists():
        return
    from pathspec import GitIgnoreSpec  # Deferred: few projects have a sibling.

    is_cache, copied_at = GitIgnoreSpec.from_lines(TOOL_CACHES).match_file, record.stat().st_mtime_ns
    skip = {*_CACHES, "node_modules", *(str(place / name) for name in _BUILDS)}
    kept = repository.state_dir / "set-aside" / f"sibling-{time.time_ns()}"
    with writing(kept):
        files = map(Path, walk(place, skip)) if place.is_dir() else [place]
        newer = [
            file.relative_to(place.parent)
            for file in files
            if not file.is_symlink() and file.is_file() and file.stat().st_mtime_ns > copied_at
        ]
        if edited := [path for path in newer if not is_cache(path)]:
            kept.mkdir(parents=True)
            Copier(place.parent, kept).copy(edited)
            notify(f"Files that were written in the copy of {place.name} are kept in {kept}.")


def _whole_project(path: Path, root: Path) -> Path | None:
    """The repository that holds the path, or else the path. None if it is no sibling."""
    above = next((folder for folder in root.parents[:_DEPTH] if folder in path.parents), None)
    if not above or path.is_relative_to(root) or root.is_relative_to(path.resolve()):
        return None
    if any(part.startswith(".") for part in path.relative_to(above).parts) or not os.access(path, os.R_OK):
        return None
    if not (path.is_dir() or path.is_file()):
        return None
    folders = (folder for folder in (path, *path.parents) if above in folder.parents)
    return next((folder for folder in folders if os.path.lexists(folder / ".git")), path)


def _named_below(folder: Path, depth: int = _DEPTH) -> Iterator[Path]:
    if not os.access(folder, os.R_OK | os.X_OK):
        return
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink():
                yield from _named_in(str(Path(entry.path).readlink()), folder)
            elif entry.is_dir():
                if depth and entry.name[0] != "." and entry.name not in ("node_modules", *_CACHES, *_BUILDS):
                    yield from _named_below(Path(entry.path), depth - 1)
            elif _MANIFEST.fullmatch(entry.name) and entry.is_file() and os.access(entry, os.R_OK):
                with Path(entry.path).open(errors="replace") as manifest:
                    yield from _named_in(manifest.read(_LARGEST_MANIFEST), folder)


def _named_in(text: str, folder: Path) -> Iterable[Path]:
    return (Path(os.path.normpath(folder / name)) for name in _RELATIVE_PATH.findall(text))


def _is_too_large(path: Path, skip: frozenset[str]) -> bool:
    if not path.is_dir():
        return path.stat().st_size > MOST_BYTES
    size = 0
    with writing(path):
        for count, entry in enumerate(walk(path, skip), 1):
            size += entry.stat(follow_symlinks=False).st_size
            if size > MOST_BYTES or count > MOST_FILES:
                return True
    return False
