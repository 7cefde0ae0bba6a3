"""The environment variables that an agent gets on top of the launcher's allow-list."""

import os
import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from earnest.core.errors import EarnestError

_REFERENCE = re.compile(r"\$\{(\w+)\}")


def expanded(variables: Mapping[str, str], owner: str) -> dict[str, str]:
    """The variables with each `${NAME}` replaced by the user's own."""
    wanted = {name for value in variables.values() for name in _REFERENCE.findall(value)}
    if unset := ", ".join(sorted(wanted - os.environ.keys())):
        raise EarnestError(
            f"The `env` of {owner} needs {unset}, which your environment does not have.",
            f"Export {unset}, or change that `env`.",
        )
    return {name: _REFERENCE.sub(lambda m: os.environ[m[1]], value) for name, value in variables.items()}


def inherited(patterns: Sequence[str]) -> dict[str, str]:
    """Those of the user's variables whose names match."""
    return {name: value for name, value in os.environ.items() if any(fnmatchcase(name, p) for p in patterns)}
