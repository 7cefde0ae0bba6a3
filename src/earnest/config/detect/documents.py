"""Other tools' manifests, of which any part may be missing or of another type."""

from __future__ import annotations

import configparser
from collections.abc import Callable
from typing import Any

from earnest.core.record import Record


class Document(Record, frozen=True):
    """A parsed file, or a part of one."""

    content: Any

    @staticmethod
    def of(text: str, parse: Callable[[str], Any]) -> Document:
        """Parses the text. The document is empty if the text is not valid."""
        try:
            return Document(parse(text))
        except (ValueError, RecursionError):
            return Document({})

    def at(self, *keys: str) -> Any:
        value = self.content
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def table(self, *keys: str) -> dict[str, Any]:
        value = self.at(*keys)
        return {str(key): item for key, item in value.items()} if isinstance(value, dict) else {}

    def items(self, *keys: str) -> list[Any]:
        """The list under these keys. A single value counts as a list of one."""
        value = self.at(*keys)
        return value if isinstance(value, list) else [] if value is None else [value]

    def strings(self, *keys: str) -> list[str]:
        return [item for item in self.items(*keys) if isinstance(item, str)]

    def text(self, *keys: str) -> str:
        value = self.at(*keys)
        return value if isinstance(value, str) else ""


class Ini(configparser.RawConfigParser):
    """An INI parser that keeps the case of keys."""

    def optionxform(self, optionstr: str) -> str:
        return optionstr  # Keeps the keys' case.


def load_ini(text: str) -> dict[str, Any]:
    parser = Ini(strict=False)
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError(error.message) from error
    return {name: dict(parser[name]) for name in parser.sections()}
