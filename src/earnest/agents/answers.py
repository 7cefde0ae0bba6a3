"""Gets a result out of what an agent said."""

import json
import re
from typing import Any

import msgspec

Json = dict[str, Any]

_OBJECT_START = re.compile(r'\{\s*["}]')


def json_line(line: str) -> Json | None:
    """The line's value, if it is a JSON object."""
    line = line.strip()
    if not line.startswith("{"):
        return None
    try:
        return msgspec.json.decode(line, type=Json)
    except (msgspec.DecodeError, RecursionError):
        return None


def asking_for(schema: Json, prompt: str) -> str:
    """The prompt, for a program that cannot be given a schema in any other way."""
    return (
        f"{prompt}\n\nEnd your last message with your result: one JSON object that fits this JSON Schema, "
        f"with nothing after it.\n\n{json.dumps(schema)}\n"
    )


def last_object(message: str) -> Json | None:
    """The last whole JSON object in prose, fenced or not. Objects inside another do not count."""
    decoder = json.JSONDecoder(strict=False)
    found: Json | None = None
    position = 0
    while start := _OBJECT_START.search(message, position):
        try:
            found, position = decoder.raw_decode(message, start.start())
        except json.JSONDecodeError as error:
            position = max(error.pos, start.start() + 1)
        except (RecursionError, ValueError):
            return None
    return found
