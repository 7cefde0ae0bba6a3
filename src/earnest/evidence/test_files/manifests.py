"""Project files in which only the test runner's sections are on the test side."""

import io
import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import tomli_w

from earnest.config.detect.documents import Document, Ini, load_ini

Table = dict[str, Any]
Key = tuple[str, ...]

_NODE_RUNNERS = ("jest", "vitest", "mocha", "ava", "tap")
_TEST_SCRIPT_NAME = re.compile(r"(^(pre|post)?|[:_.-])tests?($|[:_.-])")
_TEST_SCRIPT_TEXT = re.compile(rf"(^|[\s/])({'|'.join(_NODE_RUNNERS)}|tape|--test)(\s|$)")


@dataclass(frozen=True)
class Manifest:
    """One kind of project file, and which of its keys are on the test side."""

    load: Callable[[str], Table]
    dump: Callable[[Table], str]
    test_keys: Callable[[Table], list[Key]]

    def mix(self, source_from: bytes | None, tests_from: bytes | None) -> bytes | None:
        try:
            source, tests = self._read(source_from), self._read(tests_from)
        except ValueError:
            return source_from  # The runner reports a malformed file better than we could.
        keys = dict.fromkeys([*self.test_keys(source), *self.test_keys(tests)])
        differing = [key for key in keys if Document(source).at(*key) != Document(tests).at(*key)]
        for key in differing:
            _put(source, key, Document(tests).at(*key))
        if not differing:
            return source_from
        return self.dump(source).encode() if source or tests_from is not None else None

    def _read(self, content: bytes | None) -> Table:
        document = self.load(content.decode("utf-8-sig")) if content else {}
        if not isinstance(document, dict):
            raise ValueError("not a table")
        return document


def _put(table: Table, key: Key, value: Any) -> None:
    """Sets a nested key. A value of None removes it, and any tables that this leaves empty."""
    first, rest = key[0], key[1:]
    if rest:
        inner = table[first] if isinstance(table.get(first), dict) else {}
        _put(inner, rest, value)
        value = inner or None
    if value is None:
        table.pop(first, None)
    else:
        table[first] = value


def _package_keys(package: Table) -> list[Key]:
    test_scripts = [
        ("scripts", name)
        for name, text in Document(package).table("scripts").items()
        if _TEST_SCRIPT_NAME.search(name) or _TEST_SCRIPT_TEXT.search(str(text))
    ]
    return [*((runner,) for runner in _NODE_RUNNERS), *test_scripts]


def _dump_ini(document: Table) -> str:
    parser, text = Ini(), io.StringIO()
    parser.read_dict(document)
    parser.write(text)
    return text.getvalue()


MANIFESTS = {
    "pyproject.toml": Manifest(tomllib.loads, tomli_w.dumps, lambda _: [("tool", "pytest"), ("tool", "tox")]),
    "setup.cfg": Manifest(load_ini, _dump_ini, lambda _: [("tool:pytest",)]),
    "package.json": Manifest(json.loads, lambda package: json.dumps(package, indent=2) + "\n", _package_keys),
    "Cargo.toml": Manifest(
        tomllib.loads,
        tomli_w.dumps,
        lambda _: [("test",), ("package", "autotests"), ("lib", "test"), ("lib", "doctest")],
    ),
}
