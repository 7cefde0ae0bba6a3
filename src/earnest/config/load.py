"""Settings by precedence: flag, `EARNEST_*` variable, the repository's file, the user's file, default."""

import os
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from earnest.config.constraints import problems_between, problems_within
from earnest.config.layers import Layer, file_layer, layer_of, settings_of, toml_layer, variable_layers
from earnest.config.problems import Problem, refuse
from earnest.config.schema import Settings
from earnest.config.subproject import FILE_NAME as FILE_NAME
from earnest.config.subproject import file_of, from_root


def user_file() -> Path:
    """The user's config.toml. Under ~/.config on macOS too, as is usual for command-line tools."""
    folder = Path(os.environ.get("XDG_CONFIG_HOME", ""))
    return (folder if folder.is_absolute() else Path.home() / ".config") / "earnest" / "config.toml"


@dataclass(frozen=True)
class Sources:
    """Every layer of settings that applies to one invocation."""

    user: Layer
    repository: Layer
    invocation: tuple[Layer, ...]
    """Variables, then flags."""

    @property
    def layers(self) -> tuple[Layer, ...]:
        return (self.user, self.repository, *self.invocation)

    @cached_property
    def settings(self) -> Settings:
        return settings_of(self.layers)

    @property
    def problems(self) -> list[Problem]:
        within = [problem for layer in self.layers for problem in problems_within(layer)]
        misplaced = [layer for layer in (self.user, self.repository) if layer.says("run", "project")]
        within += [
            Problem(layer.source, "run.project", "only a flag or a variable sets it") for layer in misplaced
        ]
        return within + problems_between(self.layers, self.settings)


def read_sources(root: Path, overrides: Mapping[str, Any] = {}) -> Sources:
    flags = layer_of(overrides, "the command line", Path.cwd())
    invocation = [_with_project_checked(layer, root) for layer in (*variable_layers(), flags)]
    project = settings_of(invocation).run.project
    own = from_root(file_layer(root / file_of(project)), project)
    return Sources(file_layer(user_file()), own, tuple(invocation))


def _with_project_checked(layer: Layer, root: Path) -> Layer:
    if (given := layer.says("run", "project")) is None:
        return layer
    folder, problems = posixpath.normpath(given), layer.problems
    is_inside = folder.split("/")[0] not in ("", "..")
    if folder != "." and not (is_inside and os.path.lexists(root / file_of(folder))):
        message = f"{given!r} has no {FILE_NAME}; name a subfolder that has, from the repository's root"
        folder, problems = ".", (*problems, Problem(layer.source, "run.project", message))
    run = layer.table["run"] | {"project": None if folder == "." else folder}
    return replace(layer, table=layer.table | {"run": run}, problems=problems)


def load_settings(root: Path, overrides: Mapping[str, Any] = {}) -> Settings:
    """Loads the settings without checking trust or resolving the roster; `load_run_settings` does both."""
    sources = read_sources(root, overrides)
    refuse(sources.problems)
    return sources.settings


def parse_settings(data: bytes, name: str, project: str | None = None) -> Settings:
    """Parses one file alone, such as a commit's. Its references and trust are not checked."""
    layer = from_root(toml_layer(data, name), project)
    refuse(problems_within(layer))
    return settings_of([layer])
