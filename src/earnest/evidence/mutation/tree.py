"""Changes one file of a prepared tree, and puts the tree back afterwards."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from earnest.system.files import remove, writing

# Not cleaned between runs: their tools notice changed source, and rebuilding them would be slow.
_CACHES = {".git", ".venv", ".tox", ".nox", "node_modules", "target", "__pycache__"}


class MutableTree:
    """A prepared tree in which each run starts with the same files."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._prepared = set(_entries(self.path))

    def holds(self, file: str, content: bytes) -> bool:
        """Whether the file has this content, apart from line ends.

        Setup or a git filter may have changed it.
        """
        path = self.path / file
        if path.resolve() != path or not path.is_file():
            return False
        return path.read_bytes().replace(b"\r\n", b"\n") == content.replace(b"\r\n", b"\n")

    @contextmanager
    def changed(self, file: str, content: bytes) -> Iterator[None]:
        original = (self.path / file).read_bytes()
        self._write(file, content)
        try:
            yield
        finally:
            self._write(file, original)

    def remove_leftovers(self) -> None:
        """Removes the files that earlier runs wrote, which could make the next one pass or fail."""
        with writing(self.path):
            for entry in sorted(set(_entries(self.path)) - self._prepared, reverse=True):
                remove(Path(entry))

    def _write(self, file: str, content: bytes) -> None:
        path = self.path / file
        # This runs outside the sandbox, and a test may have put a link in the file's place.
        if path.resolve() != path or not path.is_file():
            return
        with writing(path):
            before = path.stat()
            path.unlink()  # It may be hard-linked into an installer's cache.
            path.write_bytes(content)
            path.chmod(before.st_mode)
            # Advance the mtime: Python reuses bytecode if the size and the mtime's second are the same.
            if not file.endswith((".rs", ".go")):
                moment = max(time.time(), before.st_mtime + 1)
                os.utime(path, (moment, moment))


def _entries(root: Path) -> Iterator[str]:
    for folder, subfolders, files in os.walk(root):
        subfolders[:] = [name for name in subfolders if name not in _CACHES]
        yield from (f"{folder}/{name}" for name in (*subfolders, *files))
