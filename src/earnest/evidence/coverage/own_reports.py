"""Reads the LCOV or Cobertura files that a check writes itself."""

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from earnest.errors import EarnestError
from earnest.evidence.coverage.events import Event, Gap, Watched, from_counts
from earnest.text.encoding import decode_text

_LARGEST_MEGABYTES = 200
_Row = tuple[tuple[str, ...], int, float]
"""The paths that a file may have, a line, and how often it ran."""


class OwnReports:
    """A check's own coverage reports. Create it before the check runs, so that stale ones are ignored."""

    def __init__(self, tree: Path, folder: Path, pattern: str) -> None:
        self._tree, self._folder, self._pattern = tree, folder, pattern
        self._before = self._stamps()

    def read(self, watched: Watched) -> Iterator[Event]:
        written = [file for file, stamp in self._stamps().items() if self._before.get(file) != stamp]
        if not written:
            yield Gap(f"The check wrote no coverage report that matches `{self._pattern}`.")
        counts: defaultdict[str, dict[int, float]] = defaultdict(dict)
        paths: dict[tuple[str, ...], str | None] = {}
        for report in written:
            try:
                for names, line, count in _rows(report):
                    if names not in paths:
                        paths[names] = self._path_of(names, watched)
                    if path := paths[names]:
                        counts[path][line] = counts[path].get(line, 0) + count
            except (ValueError, OSError, ElementTree.ParseError, EarnestError) as error:
                name = report.relative_to(self._folder)
                yield Gap(f"{name} cannot be read as LCOV or Cobertura: {str(error).rstrip('.')}.")
                return
        for path, lines in counts.items():
            yield from_counts(path, lines, watched)

    def _stamps(self) -> dict[Path, int]:
        files = (file for file in sorted(self._folder.glob(self._pattern)) if file.is_file())
        return {file: file.stat().st_mtime_ns for file in files if file.resolve().is_relative_to(self._tree)}

    def _path_of(self, names: tuple[str, ...], watched: Watched) -> str | None:
        names = tuple(name.replace("\\", "/") for name in names)
        for place in (
            Path(os.path.normpath(root / name)) for root in (self._folder, self._tree) for name in names
        ):
            if place.is_relative_to(self._tree) and os.path.isfile(place):  # noqa: PTH113 (never raises)
                path = place.relative_to(self._tree).as_posix()
                return path if path in watched else None
        # The report's paths may be relative to a source folder or a container's root, so match by ending.
        name = f"/{names[-1].lstrip('/')}"
        matches = [path for path in watched if f"/{path}".endswith(name) or name.endswith(f"/{path}")]
        return matches[0] if len(matches) == 1 else None


def _rows(report: Path) -> Iterator[_Row]:
    if report.stat().st_size > _LARGEST_MEGABYTES * 1_000_000:
        raise ValueError(f"it is larger than {_LARGEST_MEGABYTES} MB")
    text = decode_text(report.read_bytes(), "it").strip()
    return _cobertura(text) if text.startswith("<") else _lcov(text)


def _lcov(text: str) -> Iterator[_Row]:
    file = None
    for row in text.splitlines():
        key, _, value = row.strip().partition(":")
        if key == "SF":
            file = value
        elif key == "DA" and file:
            line, count = value.split(",")[:2]
            yield (file,), int(line), float(count)
    if file is None or not text.endswith("end_of_record"):
        raise ValueError("it names no file" if file is None else "it is cut short")


def _cobertura(text: str) -> Iterator[_Row]:
    root = ElementTree.fromstring(text)
    if root.find("packages") is None:
        raise ValueError("it has no <packages>")
    sources = [(source.text or "").strip() for source in root.iter("source")]
    for entry in root.iter("class"):
        file = entry.get("filename", "")
        names = (*(f"{source}/{file}" for source in sources if source), file)
        for line in entry.iterfind("lines/line"):
            yield names, int(line.get("number", "")), float(line.get("hits", ""))
