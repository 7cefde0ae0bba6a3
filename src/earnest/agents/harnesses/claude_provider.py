"""Which provider Claude Code will use, and what it needs to reach that provider from the sandbox."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from earnest.system.redaction import is_secret_name
from earnest.text.json_lines import json_line


class Cloud(NamedTuple):
    """A cloud that serves Claude."""

    switch: str
    """The variable that selects it."""
    variables: tuple[str, ...]
    credentials: tuple[str, ...]
    """Folders under HOME that the sandbox otherwise hides."""


_CLOUDS = (
    Cloud("CLAUDE_CODE_USE_BEDROCK", ("AWS_*",), (".aws",)),
    Cloud(
        "CLAUDE_CODE_USE_VERTEX",
        ("CLOUD_ML_REGION", "VERTEX_REGION_*", "GOOGLE_*", "GCLOUD_PROJECT", "CLOUDSDK_CONFIG"),
        (".config/gcloud",),
    ),
    Cloud("CLAUDE_CODE_USE_FOUNDRY", ("AZURE_*",), (".azure",)),
)
_CHOOSES_A_CLOUD = r"CLAUDE_CODE_USE_(BEDROCK|VERTEX|FOUNDRY)|AWS_REGION|CLOUD_ML_REGION"
_OF_A_PROVIDER = rf"{_CHOOSES_A_CLOUD}|CLAUDE_CODE_SKIP_\w+_AUTH|ANTHROPIC_\w+|AWS_PROFILE|VERTEX_REGION_\w+"


class _Settings(Struct):
    env: dict[str, str | int | bool] = {}


def users_choice(state_folder: Path) -> dict[str, str]:
    """The variables of the user's settings.json that choose a cloud."""
    return _variables_in(state_folder / "settings.json", _CHOOSES_A_CLOUD)


def projects_provider(checkout: Path) -> dict[str, str]:
    """The provider in the settings of the user's own checkout, which no coder has touched."""
    shared, local = (checkout / ".claude" / name for name in ("settings.json", "settings.local.json"))
    found = _variables_in(shared, _OF_A_PROVIDER) | _variables_in(local, _OF_A_PROVIDER)
    # They go on a command line, which other users can read.
    return {
        name: value for name, value in found.items() if not is_secret_name(name) and "HEADERS" not in name
    }


def chosen_clouds(env: Mapping[str, str]) -> list[Cloud]:
    return [cloud for cloud in _CLOUDS if env.get(cloud.switch, "0").lower() not in ("", "0", "false")]


def _variables_in(path: Path, names: str) -> dict[str, str]:
    """Nothing from a file that is not valid, which Claude Code passes over too."""
    text = path.read_text("utf-8-sig", errors="replace").strip() if path.is_file() else ""
    settings = json_line(text, _Settings) or _Settings()
    return {name: str(value) for name, value in settings.env.items() if re.fullmatch(names, name)}
