"""Finds a test in source text from its id, whichever runner gave the id."""

import posixpath
import re
from collections.abc import Iterable, Mapping


def defined_name(test: str) -> str:
    """The part of the id that the test's definition spells out."""
    return _names(test)[-1]


def likeliest_file(test: str, paths: Iterable[str]) -> str | None:
    """Among files that hold the test's name."""
    file, separator, _ = test.partition("::")
    if separator and posixpath.splitext(file)[1]:
        return min((path for path in paths if f"/{path}".endswith(f"/{file}")), key=len, default=None)
    words = set(re.findall(r"\w+", test))

    def likelihood(path: str) -> tuple[int, bool]:
        return len(words & set(re.findall(r"\w+", path))), "test" in path

    return max(paths, key=likelihood, default=None)


def line_of(test: str, lines: Mapping[int, str]) -> int | None:
    """Tests in two classes or groups can share a name, so the search starts at the test's own group."""
    *groups, name = _names(test)
    start = (_first_holding(groups[-1], lines, 0) if groups else None) or 0
    return _first_holding(name, lines, start) or _first_holding(name, lines, 0)


def _names(test: str) -> list[str]:
    """Without the file, a row's parameters or a Go subtest."""
    _, separator, inner = test.partition("::")
    parts = re.split("::| > ", inner.partition("[")[0]) if separator else test.split(".")
    return [re.sub(r"^(Test\w*)/.*", r"\1", part).strip() for part in parts]


def _first_holding(name: str, lines: Mapping[int, str], start: int) -> int | None:
    word = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
    return next((n for n, text in lines.items() if name and n >= start and word.search(text)), None)
