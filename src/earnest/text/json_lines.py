"""Reads the JSON lines that programs mix with their other output."""

from typing import TypeVar

import msgspec

Shape = TypeVar("Shape")


def json_line(line: str, shape: type[Shape]) -> Shape | None:
    """The line's value, if it is a JSON object of that shape. Programs print other things too."""
    line = line.strip()
    if not line.startswith("{"):
        return None
    try:
        return msgspec.json.decode(line, type=shape)
    except (msgspec.DecodeError, RecursionError):
        return None
