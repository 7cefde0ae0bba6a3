"""The schema that an agent is given for its result, and the check of what it gives back."""

from functools import lru_cache
from typing import Any

import msgspec

from earnest.core.agent_results import Work
from earnest.core.record import Record
from earnest.errors import EarnestError

_TAG = "result"
_PLAIN_KEYS = frozenset({"type", "enum", "description", "minLength"})
_MOST_CHOICES = 100  # Providers limit the size of a schema's enumerations.


class SchemaChoices(Record, frozen=True):
    """What is valid in one call's result, so that a server which enforces the schema returns nothing else."""

    criteria: tuple[str, ...] = ()
    phases: tuple[str, ...] = ()
    offered: tuple[str, ...] = ()
    """The fields that only some calls have a use for, such as `challenges`."""


ANY_CHOICE = SchemaChoices()


@lru_cache(maxsize=32)
def schema_of(shape: type, choices: SchemaChoices = ANY_CHOICE) -> dict[str, Any]:
    """A simple JSON Schema without references, since providers support different subsets of the standard."""
    document = msgspec.json.schema(shape)

    def plain(node: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in node:
            # A class's own description is its docstring, which is written for developers.
            definition = document["$defs"][node["$ref"].rpartition("/")[2]]
            node = {key: value for key, value in definition.items() if key != "description"}
        kept = {key: value for key, value in node.items() if key in _PLAIN_KEYS}
        if "choices" in node and 0 < len(valid := getattr(choices, node["choices"])) <= _MOST_CHOICES:
            kept["enum"] = list(valid)
        if "anyOf" in node:
            kept["anyOf"] = [plain(choice) for choice in node["anyOf"]]
        if "items" in node:
            kept["items"] = plain(node["items"])
        if "properties" in node:
            kept["properties"] = {
                name: plain(field)
                for name, field in node["properties"].items()
                if name != _TAG and (name in choices.offered or "if_offered" not in field)
            }
            kept["required"] = [name for name in node["required"] if name != _TAG]
        return kept

    return plain(document)


def parse_result(shape: type, raw: dict[str, Any] | None) -> Any:
    """Converts a result to `shape`. A coder's malformed result is tolerated, since git shows what it did."""
    given = without_nulls({name: value for name, value in (raw or {}).items() if name != _TAG})
    try:
        return msgspec.convert(given, shape, strict=False)
    except msgspec.ValidationError as error:
        if shape is Work:
            return Work(gave_up=str(given["gave_up"]) if given.get("gave_up") else None)
        if raw is None:
            raise EarnestError("The agent gave no result.", kind="no_result") from error
        raise EarnestError(
            f"The agent's result does not fit its schema: {error}.", kind="no_result"
        ) from error


def without_nulls(value: Any) -> Any:
    """Drops null fields, which is how a strict schema marks a field as left out."""
    if isinstance(value, dict):
        return {name: without_nulls(item) for name, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if isinstance(value, list) else value
