"""The places that settings come from, and how a later one overrides an earlier one."""

import errno
import os
import re
import stat
import tomllib
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from earnest.config.problems import Problem
from earnest.config.schema import EVERY_PHASE, Settings
from earnest.config.validation import Table, Validator, fields_of, from_text, item_key
from earnest.core.options import Options
from earnest.errors import EarnestError
from earnest.text.encoding import decode_text

NO_ROSTER = "none"
# Layers add to these lists, so that a repository can neither drop a user's proxy nor reveal what the user
# hid.
_ACCUMULATING = frozenset({"pass_env", "writable", "hidden", "allow"})
# Setting the key clears this other key of earlier layers, which would narrow the choice of agents.
_DISPLACES = {"executors": "agent", "roster": "agent", "agent": "executors"}


@dataclass(frozen=True)
class Layer:
    """The settings from one source, such as a file or the flags."""

    source: str
    table: Table = field(default_factory=dict)
    """Only what fits the schema."""
    problems: tuple[Problem, ...] = ()

    def says(self, *path: str) -> Any:
        """The value under these keys, or None."""
        value: Any = self.table
        for name in path:
            value = value.get(name) if isinstance(value, dict) else None
        return value


def layer_of(document: Mapping[str, Any], source: str, folder: Path | None = None) -> Layer:
    """Validates a document as a layer. With `folder`, prompt and roster paths are resolved against it."""
    validator = Validator(source)
    table = validator.table(_with_bare_removals_completed(dict(document)), Settings)
    for key, label in (("executors", "id"), ("checks", "name")):
        names = [entry[label] for entry in table.get(key, ())]
        for index, entry in enumerate(table.get(key, ())):
            if entry[label] in names[:index]:
                validator.reject(f"{item_key(key, index, entry)}.{label}", f"two {key} have this {label}")
    if folder:
        anchor_paths(table, folder)
    return Layer(source, table, tuple(validator.problems))


def toml_layer(data: bytes, source: str, folder: Path | None = None) -> Layer:
    try:
        text = decode_text(data, "the file")
    except EarnestError as error:
        return unreadable(source, f"{error.cause} {error.fix}")
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        return unreadable(source, f"not valid TOML: {error}{_lookalike(text, str(error))}")
    return layer_of(document, source, folder)


def _lookalike(text: str, error: str) -> str:
    """Names a non-ASCII character at the error's position, such as a pasted no-break space."""
    place = re.search(r"line (\d+), column (\d+)", error)
    character = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    return (
        "" if character.isascii() else f"; that is a {unicodedata.name(character, 'stray character').lower()}"
    )


def file_layer(path: Path) -> Layer:
    if not os.path.lexists(path):
        return Layer(str(path))
    try:
        return toml_layer(bytes_of(path), str(path), path.parent)
    except OSError as error:
        return unreadable(str(path), f"cannot be read: {error.strerror}")


def bytes_of(path: Path) -> bytes:
    """Reads a regular file. A symlink in a clone could name a device or a pipe, which may never end."""
    if not stat.S_ISREG(path.stat().st_mode):
        raise OSError(errno.EINVAL, "Not a regular file")
    return path.read_bytes()


def unreadable(source: str, why: str) -> Layer:
    return Layer(source, problems=(Problem(source, "", why),))


def variable_layers() -> list[Layer]:
    """A layer for each non-empty `EARNEST_*` variable, so that a problem can name its variable."""
    return [
        layer_of({"run": {name: from_text(text, entry.type)}}, variable, Path.cwd())
        for name, entry in fields_of(Options).items()
        if (text := os.environ.get(variable := f"EARNEST_{name.upper()}", "").strip())
    ]


def _with_bare_removals_completed(document: Table) -> Table:
    """Gives `{id, disabled = true}` a dummy harness, since an executor that never runs needs none."""

    def completed(entry: Any) -> Any:
        removal = isinstance(entry, dict) and entry.get("disabled") is True
        return {"harness": "command", **entry} if removal else entry

    if isinstance(executors := document.get("executors"), list):
        return {**document, "executors": [completed(entry) for entry in executors]}
    return document


def anchor_paths(table: Table, folder: Path) -> None:
    def absolute(path: str) -> str:
        # Path.expanduser raises for an unknown user; this leaves a path that is then not found.
        return str(folder.absolute() / os.path.expanduser(path))  # noqa: PTH111

    if table.get("run", {}).get("roster", NO_ROSTER) != NO_ROSTER:
        table["run"]["roster"] = absolute(table["run"]["roster"])
    for phase in table.get("phases", {}).values():
        if "prompt" in phase:
            phase["prompt"] = absolute(phase["prompt"])
        if "prompts" in phase:
            phase["prompts"] = {harness: absolute(path) for harness, path in phase["prompts"].items()}


def settings_of(layers: Iterable[Layer]) -> Settings:
    return msgspec.convert(merged_tables(layer.table for layer in layers), Settings)


def merged_tables(tables: Iterable[Table]) -> Table:
    merged: Table = {}
    for table in tables:
        for name, later in table.items():
            merged[name] = _merged(name, merged[name], later) if name in merged else later
    return merged


def _merged(name: str, earlier: Any, later: Any) -> Any:
    if name in ("checks", "services"):
        return later
    if name == "executors":
        return list({entry["id"]: entry for entry in (*earlier, *later)}.values())
    if name == "phases":
        return _merged_phases(earlier, later)
    if name == "run":
        displaced = {_DISPLACES.get(key) for key in later}
        earlier = {key: value for key, value in earlier.items() if key not in displaced}
    grown = {key: [*earlier[key], *later[key]] for key in _ACCUMULATING & earlier.keys() & later.keys()}
    return earlier | later | (grown if name in ("workspace", "sandbox") else {})


def _merged_phases(earlier: Table, later: Table) -> Table:
    """Merges phase tables. A later `[phases.default]` value wins over an earlier value for one phase."""
    overridden = later.get(EVERY_PHASE, {})
    return {
        name: {key: value for key, value in earlier.get(name, {}).items() if key not in overridden}
        | later.get(name, {})
        for name in earlier | later
    }
