"""An earnest.toml in a subfolder, whose paths and commands start at that folder."""

import os
import posixpath
import shlex
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

from earnest.config.layers import Layer
from earnest.config.validation import Table

FILE_NAME = "earnest.toml"


def project_at(folder: Path) -> str | None:
    """The nearest subfolder at or above this one that has an earnest.toml, as a path from the root."""
    nearest, folder = None, folder.resolve()
    for place in (folder, *folder.parents):
        if os.path.lexists(place / ".git"):
            return str(nearest.relative_to(place)) if nearest else None
        if nearest is None and os.path.lexists(place / FILE_NAME):
            nearest = place
    return None


def in_project_at(folder: Path) -> Table:
    """The overrides that choose the file for a command that was started in this folder."""
    return {"run": {"project": project}} if (project := project_at(folder)) else {}


def file_of(project: str | None) -> str:
    return posixpath.join(project or "", FILE_NAME)


def command_from_root(command: str, project: str) -> str:
    return command and f"cd {shlex.quote(f'./{project}')} && {command}"


def path_from_root(path: str, project: str) -> str:
    return path if path.startswith(("/", "~", "$")) else posixpath.normpath(f"{project}/{path}")


def from_root(layer: Layer, project: str | None) -> Layer:
    """The layer with its paths and commands rewritten to start at the repository's root."""
    if not project:
        return layer
    table = deepcopy(layer.table)
    for entry in (table.get("workspace", {}), *table.get("services", ())):
        entry |= {key: command_from_root(entry[key], project) for key in _COMMANDS if entry.get(key)}
    for check in table.get("checks", ()):
        check["dir"] = path_from_root(check.get("dir", "."), project)
    for name, key, moved in _LISTS:
        if key in table.get(name, {}):
            table[name][key] = [moved(entry, project) for entry in table[name][key]]
    return replace(layer, table=table)


def _pattern_from_root(pattern: str, project: str) -> str:
    """Rewrites a pattern of a .gitignore in `project` as one from the root."""
    sign, rest = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    is_anchored = "/" in rest.rstrip("/")
    return f"{sign}/{project}/{rest.lstrip('/') if is_anchored else f'**/{rest}'}"


_COMMANDS = ("setup", "run", "ready")
_LISTS = (
    ("workspace", "copy", path_from_root),
    ("sandbox", "writable", path_from_root),
    ("sandbox", "hidden", path_from_root),
    ("evidence", "test_paths", _pattern_from_root),
    ("evidence", "protected", _pattern_from_root),
)
