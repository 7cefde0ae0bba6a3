"""Project files in which only the test runner's sections are on the test side."""

import configparser
import io
import json
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import tomli_w

Document = dict[str, Any]
Key = tuple[str, ...]

_NODE_RUNNERS = ("jest", "vitest", "mocha", "ava", "tap")
_TEST_SCRIPT_NAME = re.compile(r"(^(pre|post)?|[:_.-])tests?($|[:_.-])")
_TEST_SCRIPT_TEXT = re.compile(rf"(^|[\s/])({'|'.join(_NODE_RUNNERS)}|tape|--test)(\s|$)")


@dataclass(frozen=True)
class Manifest:
    load: Callable[[str], Document]
    dump: Callable[[Document], str]
    test_keys: Callable[[Document], list[Key]]

    def mix(self, source_from: bytes | None, tests_from: bytes | None) -> bytes | None:
        try:
            source, tests = self._read(source_from), self._read(tests_from)
        except (ValueError, configparser.Error):
            return source_from  # The runner reports a malformed file better than we could.
        keys = dict.fromkeys([*self.test_keys(source), *self.test_keys(tests)])
        differing = [key for key in keys if _get(source, key) != _get(tests, key)]
        for key in differing:
            _put(source, key, _get(tests, key))
        if not differing:
            return source_from
        return self.dump(source).encode() if source or tests_from is not None else None

    def _read(self, content: bytes | None) -> Document:
        document = self.load(content.decode("utf-8-sig")) if content else {}
        if not isinstance(document, dict):
            raise ValueError("not a table")
        return document


def _get(value: Any, key: Key) -> Any:
    for part in key:
        value = value.get(part) if isinstance(value, dict) else None
    return value


def _put(table: Document, key: Key, value: Any) -> None:
    """None removes the key, and the tables that this leaves empty."""
    first, rest = key[0], key[1:]
    if rest:
        inner = table[first] if isinstance(table.get(first), dict) else {}
        _put(inner, rest, value)
        value = inner or None
    if value is None:
        table.pop(first, None)
    else:
        table[first] = value


def _package_keys(package: Document) -> list[Key]:
    scripts = package.get("scripts")
    test_scripts = [
        ("scripts", name)
        for name, text in (scripts.items() if isinstance(scripts, dict) else ())
        if _TEST_SCRIPT_NAME.search(name) or _TEST_SCRIPT_TEXT.search(str(text))
    ]
    return [*((runner,) for runner in _NODE_RUNNERS), *test_scripts]


def _ini_parser() -> configparser.RawConfigParser:
    parser = configparser.RawConfigParser(strict=False)
    parser.optionxform = str  # type: ignore[assignment, method-assign]  # Keeps the keys' case.
    return parser


def _load_ini(text: str) -> Document:
    parser = _ini_parser()
    parser.read_string(text)
    return {section: dict(parser[section]) for section in parser.sections()}


def _dump_ini(document: Document) -> str:
    parser, text = _ini_parser(), io.StringIO()
    parser.read_dict(document)
    parser.write(text)
    return text.getvalue()


MANIFESTS = {
    "pyproject.toml": Manifest(tomllib.loads, tomli_w.dumps, lambda _: [("tool", "pytest"), ("tool", "tox")]),
    "setup.cfg": Manifest(_load_ini, _dump_ini, lambda _: [("tool:pytest",)]),
    "package.json": Manifest(json.loads, lambda package: json.dumps(package, indent=2) + "\n", _package_keys),
    "Cargo.toml": Manifest(
        tomllib.loads,
        tomli_w.dumps,
        lambda _: [("test",), ("package", "autotests"), ("lib", "test"), ("lib", "doctest")],
    ),
}
