"""Copies files and folders into a tree as `cp -a` would, but never over what is there.

Paths are plain strings here: for a folder of small files, `Path` objects would cost more than the copy.
"""


# ruff: noqa: PTH101, PTH102, PTH112, PTH115, PTH116, PTH117, PTH118, PTH120, PTH211

import hashlib
import os
import stat
from collections.abc import Collection, Iterator
from pathlib import Path

from earnest.errors import EarnestError

_CHUNK = 1 << 20
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL


def walk(folder: Path | str, skip: Collection[str] = ()) -> Iterator[os.DirEntry[str]]:
    """Everything below it, except `.git` and the names and paths in `skip`. No link is followed."""
    pending = [os.fspath(folder)]
    while pending:
        with os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.name != ".git" and entry.name not in skip and entry.path not in skip:
                    yield entry
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)


def fingerprint(path: Path, skip: Collection[str] = ()) -> str:
    """Of a file's content, or of the names, sizes and times in a folder, which may be large."""
    if not path.is_dir():
        with path.open("rb") as content:
            return hashlib.file_digest(content, "sha256").hexdigest()
    lines = []
    for entry in walk(path, skip):
        if not entry.is_dir(follow_symlinks=False):
            facts = entry.stat(follow_symlinks=False)
            lines.append(f"{entry.path} {facts.st_mode} {facts.st_size} {facts.st_mtime_ns}")
    return hashlib.sha256(os.fsencode("\0".join(sorted(lines)))).hexdigest()


class Copier:
    """Copies from one root to the same places under another."""

    def __init__(self, source: Path, target: Path, skip: Collection[str] = ()) -> None:
        self._source, self._target, self._skip = source, target, skip

    def copy(self, paths: Collection[Path]) -> None:
        """A link that is named itself stays a link only if it leads to something in the target."""
        links = [path for path in paths if (self._source / path).is_symlink()]
        for path in set(paths).difference(links):
            self._copy_named(path)
        made = [path for path in links if self._make_room(path) and self._link_named(path)]
        for path in made:
            if not self._is_inside(self._target / path) or not (self._target / path).exists():
                (self._target / path).unlink()
                self._copy_named(path)

    def _link_named(self, path: Path) -> bool:
        return self._link(str(self._source / path), str(self._target / path))

    def _copy_named(self, path: Path) -> None:
        source, target = self._source / path, self._target / path
        if source.is_dir() and self._make_room(path):
            self._copy_folder(str(source), str(target))
        elif source.is_file() and self._make_room(path):
            _copy_file(str(source), str(target))

    def _make_room(self, path: Path) -> bool:
        """False if a link or a file has its place already."""
        target = self._target / path
        if target.is_symlink() or target.is_file():
            return False
        self._require_inside(target.parent)
        target.parent.mkdir(parents=True, exist_ok=True)
        return True

    def _copy_folder(self, source: str, target: str) -> None:
        pending, made = [(source, target)], []
        while pending:
            source, target = pending.pop()
            try:
                os.mkdir(target, 0o700)
                made.append((source, target))
            except FileExistsError:
                self._require_inside(Path(target))
                if not os.path.isdir(target):
                    continue
            with os.scandir(source) as entries:
                for entry in entries:
                    if entry.name == ".git" or entry.name in self._skip or entry.path in self._skip:
                        continue
                    if entry.is_symlink():
                        self._link(entry.path, f"{target}/{entry.name}")
                    elif entry.is_dir():
                        pending.append((entry.path, f"{target}/{entry.name}"))
                    elif entry.is_file():
                        _copy_file(entry.path, f"{target}/{entry.name}")
        for source, target in reversed(made):  # Last, since a folder may be read-only.
            os.chmod(target, stat.S_IMODE(os.stat(source).st_mode))

    def _link(self, source: str, target: str) -> bool:
        """It leads to the copy of what the original leads to, or else to the same place as the original."""
        text = os.readlink(source)
        place = os.path.normpath(os.path.join(os.path.dirname(source), text))
        if not f"{place}/".startswith(f"{self._source}/"):
            text = place
        elif os.path.isabs(text):
            text = os.path.relpath(place, os.path.dirname(source))
        try:
            os.symlink(text, target)
        except FileExistsError:
            return False
        return True

    def _is_inside(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self._target.resolve())

    def _require_inside(self, folder: Path) -> None:
        if not self._is_inside(folder):
            raise EarnestError(
                f"Nothing can be copied to {folder.relative_to(self._target)}, "
                "because a link on its path leads out of the tree.",
                "Remove the link, or take the path out of `copy`.",
                kind="setup",
            )


def _copy_file(source: str, target: str) -> None:
    original = os.open(source, os.O_RDONLY)
    try:
        copy = os.open(target, _NEW_FILE, 0o600)
        try:
            facts = os.fstat(original)
            while chunk := os.read(original, min(_CHUNK, facts.st_size + 1)):
                while chunk:
                    chunk = chunk[os.write(copy, chunk) :]
            os.fchmod(copy, stat.S_IMODE(facts.st_mode))
            os.utime(copy, ns=(facts.st_atime_ns, facts.st_mtime_ns))
        finally:
            os.close(copy)
    except FileExistsError:
        return  # What the tree holds is committed, and must not give way to the user's uncommitted version.
    finally:
        os.close(original)
