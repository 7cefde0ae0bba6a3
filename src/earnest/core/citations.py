"""Finds the files and lines that a reviewer's evidence names, and looks them up in a tree."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_URL = re.compile(r"\b[a-z][a-z+]*://\S+")
_PATH = r"[\w.@+~$/-]*\w"
_LINES = r"`?(?::L?|#L|,? \(?(?:at |on )?lines? )(\d{1,9})(?:(?:-|\u2013|\.\.)L?(\d{1,9}))?"
_LEADING_LINES = re.compile(rf"\b[Ll]ines? (\d+(?:[-\u2013]\d+)?) (?:of|in) `?({_PATH})`?")
_PLAIN_PATH = re.compile(r"[\w.@+~$/-]+")
_CODE_AND_DOCS = r"pyi?|[cm]?[jt]s|[jt]sx|vue|svelte|go|rs|rb|java|kt|swift|cs|cpp|php|sh|mdx?|rst"
_DATA = r"json|toml|ya?ml|ini|cfg|txt|xml|html|css|sql|csv|c|h"
"""Extensions that prose is full of, as in `response.json`, or that name a program's outputs."""
_PRODUCT_NAME = re.compile(r"(?:[A-Z][A-Za-z\d]*|node|next|vue)\.js|docs\.rs")


@dataclass(frozen=True)
class Citation:
    """A file that some text names, with the files of the tree that it can mean."""

    written: str
    paths: tuple[str, ...]
    """Empty if the tree has no such file. More than one if the name is ambiguous."""
    lines: tuple[int, ...] = ()
    """No line, one line, or the first and last of a range."""
    tests: tuple[str, ...] = ()
    """The ids of the tests that are written there."""

    def label(self) -> str:
        path = self.paths[0] if len(self.paths) == 1 else self.written
        return f"{path}:{'-'.join(map(str, self.lines))}" if self.lines else path


class FileIndex:
    """The paths of a tree, for look-up by a whole path or by its ending."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_name: dict[str, list[str]] = {}
        self._unusual: list[str] = []
        for path in paths:
            self._by_name.setdefault(path.rpartition("/")[2], []).append(path)
            if not _PLAIN_PATH.fullmatch(path):
                self._unusual.append(path)

    def citations_in(self, text: str, criterion: str = "") -> list[Citation]:
        """The files that `text` cites.

        A missing file that `criterion` names is skipped: it may be an output.
        """
        text = _LEADING_LINES.sub(r"\2:\1", _URL.sub(" ", text)).replace("\\", "/")
        return list(dict.fromkeys(self._scan(text, criterion)))

    def _scan(self, text: str, criterion: str) -> Iterator[Citation]:
        # A path with spaces or brackets can be told from the prose around it only by knowing it.
        known = sorted((path for path in self._unusual if path in text), key=len, reverse=True)
        names = "|".join([*map(re.escape, known), _PATH])
        for found in re.finditer(rf"(?<![\w.@+~$/-])({names})(?:{_LINES})?(\()?", text):
            written, first, last, called = found.groups()
            lines = tuple(int(number) for number in (first, last) if number)
            if (called and not lines) or not (lines or _could_be_a_file(written)):
                continue
            if paths := self._resolve(written):
                yield Citation(written, paths, lines)
            elif _must_be_a_file(written, bool(lines), text) and (lines or written not in criterion):
                yield Citation(written, (), lines)

    def _resolve(self, written: str) -> tuple[str, ...]:
        name = written.removeprefix("./")
        candidates = self._by_name.get(name.rpartition("/")[2], [])
        if name in candidates:
            return (name,)
        if ending_so := tuple(path for path in candidates if path.endswith(f"/{name.lstrip('/')}")):
            return ending_so
        if name.startswith("/"):  # An absolute path into the reviewer's worktree.
            within = [path for path in candidates if name.endswith(f"/{path}")]
            return (max(within, key=len),) if within else ()
        return (name[2:],) if name.startswith(("a/", "b/")) and name[2:] in candidates else ()


def _could_be_a_file(word: str) -> bool:
    """Keeps a word such as "build" from citing a script of that name."""
    return "." in word or "/" in word or word.isupper() or word.endswith("file")


def _must_be_a_file(word: str, has_line: bool, text: str) -> bool:
    """Whether a name that the tree lacks is a false citation. `os.path` and `example.com:80` are not."""
    stem, _, extension = word.rpartition("/")[2].rpartition(".")
    if not stem or word.startswith(("/", "~", "..")):
        return False
    if has_line or word == text.strip(" `.\n"):
        return bool(re.fullmatch(f"{_CODE_AND_DOCS}|{_DATA}", extension))
    return bool(re.fullmatch(_CODE_AND_DOCS, extension)) and not _PRODUCT_NAME.fullmatch(word)
