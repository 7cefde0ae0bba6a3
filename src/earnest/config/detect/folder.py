"""What detection reads, and what it finds."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, Protocol

from earnest.config.detect.documents import Document
from earnest.config.schema import Check
from earnest.core.record import Record
from earnest.errors import EarnestError


class Files(Protocol):
    """A commit or a checkout."""

    def paths(self) -> Collection[str]:
        """Every file, from the root, with forward slashes."""

    def read(self, path: str) -> str: ...


class Detected(Record, frozen=True):
    """The setup and checks that detection found."""

    setup: str | None = None
    checks: tuple[Check, ...] = ()


class Folder(Record, frozen=True):
    """One folder of a commit, as detection reads it."""

    files: Files
    paths: frozenset[str]
    prefix: str = ""

    @property
    def subfolders(self) -> list[str]:
        return sorted({path.partition("/")[0] for path in self.paths if "/" in path})

    def inside(self, name: str) -> Folder:
        paths = frozenset(path.removeprefix(f"{name}/") for path in self.paths if path.startswith(f"{name}/"))
        return Folder(self.files, paths, f"{self.prefix}{name}/")

    def has(self, *paths: str) -> bool:
        """Whether any of them is here."""
        return not self.paths.isdisjoint(paths)

    def text(self, path: str) -> str:
        """Empty for a file that is not here."""
        return self.files.read(self.prefix + path) if self.has(path) else ""

    def manifest(self, path: str, parse: Callable[[str], Any]) -> Document:
        try:
            return Document(parse(self.text(path)) if self.has(path) else {})
        except ValueError as error:
            raise EarnestError(
                f"The checks cannot be detected, since {self.prefix}{path} is not valid: {error}.",
                "Correct it, or name the setup and the checks in earnest.toml.",
            ) from error
