"""Gets a result out of what an agent said."""

import json
import re
from typing import Any

from earnest.core.result_schema import without_nulls

Json = dict[str, Any]

_OBJECT_START = re.compile(r'\{\s*["}]')
_REVIEW_START = re.compile(r'\{\s*"criteria"\s*:\s*\[')


def starts_a_review(text: str, position: int = 0) -> bool:
    """A review that is cut off or malformed still withdraws the results before it."""
    return _REVIEW_START.match(text, position) is not None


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
            found = None if starts_a_review(message, start.start()) else found
            position = max(error.pos, start.start() + 1)
        except (RecursionError, ValueError):
            return None
    return found


def strict(schema: Json) -> Json:
    """The schema in OpenAI's strict form, where every field is required and an optional one may be null."""
    kept: Json = {key: schema[key] for key in ("type", "enum", "description") if key in schema}
    if "const" in schema:
        kept["enum"] = [schema["const"]]
    if "enum" in kept:
        kept.setdefault("type", "string")
    if "anyOf" in schema:
        kept["anyOf"] = [strict(choice) for choice in schema["anyOf"]]
    if "items" in schema:
        kept["items"] = strict(schema["items"])
    if schema.get("type") == "object":
        required = schema.get("required", ())
        fields = {
            name: strict(field) if name in required else _nullable(strict(field))
            for name, field in schema.get("properties", {}).items()
        }
        kept |= {"properties": fields, "required": list(fields), "additionalProperties": False}
    return kept


def _nullable(schema: Json) -> Json:
    choices = schema.get("anyOf", [schema])
    null = {"type": "null"}
    return schema if null in choices else {**(schema if "anyOf" in schema else {}), "anyOf": [*choices, null]}


def strict_result(message: str) -> Json | None:
    """The answer to a strict schema, less the nulls that stand for fields left out."""
    result: Json | None = without_nulls(last_object(message))
    return result
