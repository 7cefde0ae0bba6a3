"""Other tools' manifests, of which any part may be missing or of another type."""

import configparser
from typing import Any

from earnest.core.record import Record


class Document(Record, frozen=True):
    """A parsed manifest whose missing or mistyped parts read as empty."""

    content: Any

    def at(self, *keys: str) -> Any:
        value = self.content
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def table(self, *keys: str) -> dict[str, Any]:
        value = self.at(*keys)
        return value if isinstance(value, dict) else {}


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
