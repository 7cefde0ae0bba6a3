"""Settings by precedence: flag, `EARNEST_*` variable, the repository's file, the user's file, default."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from earnest.config.constraints import problems_between, problems_within
from earnest.config.layers import Layer, file_layer, layer_of, settings_of, toml_layer, variable_layers
from earnest.config.problems import Problem, refuse
from earnest.config.schema import Settings

FILE_NAME = "earnest.toml"


def user_file() -> Path:
    """Under ~/.config on macOS too, where people keep the settings of command-line tools."""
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
        return within + problems_between(self.layers, self.settings)


def read_sources(root: Path, overrides: Mapping[str, Any] = {}) -> Sources:
    flags = layer_of(overrides, "the command line", Path.cwd())
    return Sources(file_layer(user_file()), file_layer(root / FILE_NAME), (*variable_layers(), flags))


def load_settings(root: Path, overrides: Mapping[str, Any] = {}) -> Settings:
    """Neither asks for trust nor settles the roster; `api.settings.settled` does both."""
    sources = read_sources(root, overrides)
    refuse(sources.problems)
    return sources.settings


def parse_settings(data: bytes, name: str) -> Settings:
    """One file alone, such as a commit's. What it refers to is not looked up, and it is not trusted."""
    layer = toml_layer(data, name)
    refuse(problems_within(layer))
    return settings_of([layer])
