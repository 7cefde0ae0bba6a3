"""What detection reads, and what it finds."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, Protocol

from earnest.config.detect.documents import Document
from earnest.config.schema import Check
from earnest.core.record import Record
from earnest.errors import EarnestError

_LARGEST_OPTIONAL = 300_000


class Files(Protocol):
    """Read access to the files of a commit or a checkout."""

    def paths(self) -> Collection[str]:
        """Every file, from the root, with forward slashes."""

    def read(self, path: str) -> str: ...


class Detected(Record, frozen=True):
    """Setup and checks that are usual for a stack."""

    setup: str | None = None
    checks: tuple[Check, ...] = ()


@dataclass(frozen=True)
class Folder:
    """The files in and below one folder. Each is read once."""

    files: Files
    paths: frozenset[str]
    prefix: str = ""
    _texts: dict[str, str] = field(default_factory=dict)
    _documents: dict[str, Document] = field(default_factory=dict)
    _inner: dict[str, Folder] = field(default_factory=dict)

    @property
    def subfolders(self) -> list[str]:
        return sorted({path.partition("/")[0] for path in self.paths if "/" in path})

    def inside(self, name: str) -> Folder:
        if name != "." and name not in self._inner:
            paths = (path.removeprefix(f"{name}/") for path in self.paths if path.startswith(f"{name}/"))
            self._inner[name] = Folder(self.files, frozenset(paths), f"{self.prefix}{name}/", self._texts)
        return self._inner.get(name, self)

    def has_folder(self, name: str) -> bool:
        return bool(self.inside(name).paths)

    def has(self, *paths: str) -> bool:
        """Whether any of the paths exists."""
        return not self.paths.isdisjoint(paths)

    def text(self, path: str) -> str:
        """The file's text, or "" if it does not exist."""
        if self.has(path) and self.prefix + path not in self._texts:
            self._texts[self.prefix + path] = self.files.read(self.prefix + path)
        return self._texts[self.prefix + path] if self.has(path) else ""

    def optional_text(self, path: str) -> str:
        """The text of a file that detection can do without: "" if it is missing, very large or not text."""
        try:
            text = self.text(path)
        except EarnestError:
            return ""
        return text.replace("\r\n", "\n") if len(text) <= _LARGEST_OPTIONAL and "\0" not in text else ""

    def optional_manifest(self, path: str, parse: Callable[[str], Any]) -> Document:
        """The parsed file. Empty if it is missing, unreadable or not valid."""
        if path not in self._documents:
            self._documents[path] = Document.of(self.optional_text(path), parse)
        return self._documents[path]

    def manifest(self, path: str, parse: Callable[[str], Any]) -> Document:
        try:
            return Document(parse(self.text(path)) if self.has(path) else {})
        except ValueError as error:
            raise EarnestError(
                f"The checks cannot be detected, since {self.prefix}{path} is not valid: {error}.",
                "Correct it, or name the setup and the checks in earnest.toml.",
            ) from error
