"""Finds the tests that a reviewer's evidence names."""

import re
from collections.abc import Collection, Iterable

_TEST_ID = re.compile(r"(?<![\w./-])[\w./-]+\.\w+(?:::\w+)+")
_SEPARATOR = re.compile(r"::| > |(?<=\w)\.(?=test)")
_AFTER_SCRIPT = re.compile(r"(\.[cm]?[jt]sx?) > ")
_TEST_FUNCTION = re.compile(r"[tT]est[_A-Z][\w/]*")
_DISTINCTIVE = re.compile(r"\w*(?:_|[a-z][A-Z])[\w/]*|\S+(?: \S+){2,}")


class TestIndex:
    """The tests of a tree, for look-up by id or by name."""

    def __init__(self, tests: Iterable[str], fixed: Collection[str]) -> None:
        self._fixed = fixed
        self._by_name: dict[str, list[str]] = {}
        for test in tests:
            self._by_name.setdefault(_own_name(test), []).append(test)

    def named_in(self, text: str) -> list[list[str]]:
        """For each name in the text, the tests that it can mean."""
        # Convert ids as Jest and Vitest print them.
        text = _AFTER_SCRIPT.sub(r"\1::", text.replace(" \u203a ", " > "))
        found = {
            name: meant
            for name, namesakes in self._by_name.items()
            if name and name in text and (meant := self._meant(name, namesakes, text))
        }
        # Drop a title that occurs only inside a longer one, such as "parses" in "parses dates".
        return [
            meant
            for name, meant in found.items()
            if text.count(name) > sum(text.count(other) for other in found if f"{name} " in other)
        ]

    def _meant(self, name: str, namesakes: list[str], text: str) -> list[str]:
        rows = [test for test in namesakes if "[" in test and test[test.rfind(name) :] in text]
        candidates = rows or namesakes
        if exact := [test for test in candidates if _names_id(text, _without_row(test))]:
            return exact
        is_quoted = " " in name and re.search(f"[\"'`]{re.escape(name)}[\"'`]", text)
        if not (is_quoted or (_DISTINCTIVE.fullmatch(name) and _names(text, name))):
            return []
        if in_file := [test for test in candidates if _names(text, _file_name(test))]:
            return in_file
        if is_quoted or _TEST_FUNCTION.fullmatch(name) or text.strip(" `.") == name:
            return candidates
        # Prose can match an old test's title by chance ("returns an error"), so only fixed tests count here.
        return [test for test in candidates if test in self._fixed]


def unknown_ids(text: str, tests: Collection[str]) -> list[str]:
    """The test ids in the text that match none of `tests`."""
    cited = [found for found in _TEST_ID.findall(text) if re.search("test|spec", found, re.IGNORECASE)]
    return [found for found in cited if not any(_names(test, found.removeprefix("./")) for test in tests)]


def _own_name(test: str) -> str:
    """The test's name without file, class, group or parameters."""
    return _SEPARATOR.split(_without_row(test))[-1]


def _without_row(test: str) -> str:
    file, separator, name = test.partition("::")
    return f"{file}{separator}{name.partition('[')[0]}"


def _file_name(test: str) -> str:
    return test.partition("::")[0].rpartition("/")[2]


def _names_id(text: str, test: str) -> bool:
    """Whether the text has the test's id, with the file's whole path or only its end."""
    file, separator, name = test.partition("::")
    if not separator:
        return text.strip(" `.") == test
    ending = rf"(?<![\w./-])([\w./-]*{re.escape(_file_name(test))})::{re.escape(name)}(?!\w)"
    written = (path.removeprefix("./") for path in re.findall(ending, text))
    return _names(text, test) or any(f"/{file}".endswith(f"/{path}") for path in written)


def _names(text: str, name: str) -> bool:
    return name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None
