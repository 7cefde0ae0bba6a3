"""llm4ts's `roster.json`, read as Earnest's executors."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from earnest.compat.documents import read_json
from earnest.config.layers import Layer, layer_of, unreadable
from earnest.config.schema import HarnessName
from earnest.config.validation import Table
from earnest.errors import EarnestError

_CANNOT_DRIVE = ("pi", "antigravity", "agy", "grok", "cursor", "mock")
# Each of these also speaks OpenAI's API.
_OPENAI_COMPATIBLE = {
    "ollama": "http://localhost:11434/v1",
    "lm-studio": "http://localhost:1234/v1",
    "mlx-lm": "http://localhost:8080/v1",
    "gemini-api": "https://generativelanguage.googleapis.com/v1beta/openai",
}


@dataclass(frozen=True)
class ForeignRoster:
    """The executors of a roster file, and what could not be translated."""

    layer: Layer
    """Its `executors` table is in Earnest's terms, and can be written as TOML."""
    left_out: tuple[str, ...] = ()
    """A sentence for each executor that Earnest cannot drive."""


def read_roster(path: Path) -> ForeignRoster:
    source = str(path)
    try:
        document = read_json(path)
    except EarnestError as error:
        return ForeignRoster(unreadable(source, error.cause))
    entries = document.get("executors") if isinstance(document, dict) else None
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        return ForeignRoster(unreadable(source, 'expected {"executors": [{"id": ..., "harness": ...}]}'))
    drivable = [_translated(entry) for entry in entries if entry.get("harness") not in _CANNOT_DRIVE]
    left_out = tuple(
        f"{path.name}: left out {entry.get('id')!r}, since Earnest cannot drive {entry['harness']}. "
        f"It drives {', '.join(get_args(HarnessName))}."
        for entry in entries
        if entry.get("harness") in _CANNOT_DRIVE and not entry.get("disabled")
    )
    return ForeignRoster(layer_of({"executors": drivable}, source), left_out)


def _in_snake_case(table: Table) -> Table:
    return {
        re.sub(r"(?<=[a-z])([A-Z])", r"_\1", name).lower(): value
        for name, value in table.items()
        if value is not None
    }


def _translated(entry: Table) -> Table:
    executor = _in_snake_case(entry)
    if isinstance(executor.get("cooldown"), dict):
        executor["cooldown"] = _in_snake_case(executor["cooldown"])
    slots, roles = executor.setdefault("slots", 1), executor.get("roles")
    # llm4ts keeps one slot free for reasoning.
    if isinstance(slots, int) and slots > 1 and isinstance(roles, list) and "coder" in roles and roles[1:]:
        executor.setdefault("coder_slots", slots - 1)
    if str(executor.get("harness")) in _OPENAI_COMPATIBLE:
        return _through_openai(executor)
    return executor


def _through_openai(executor: Table) -> Table:
    harness = executor["harness"]
    address = executor.get("base_url", _OPENAI_COMPATIBLE[harness])
    if isinstance(address, str) and re.fullmatch(r"\w+://[^/]+/?", address):
        address = f"{address.rstrip('/')}/{_OPENAI_COMPATIBLE[harness].split('/', 3)[3]}"
    env = executor.get("env", {})
    if harness == "gemini-api" and isinstance(env, dict):
        env = {"OPENAI_API_KEY": env.get("GEMINI_API_KEY", "${GEMINI_API_KEY}"), **env}
    return {**executor, "harness": "openai", "base_url": address, "env": env}
