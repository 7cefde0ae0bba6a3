"""Commands that need more than a plain install."""

from importlib.util import find_spec
from typing import Literal

from earnest.errors import INSTALL_EXTRAS, EarnestError

_MODULES = {"fleet": ("temporalio",), "mcp": ("mcp",), "web": ("starlette", "uvicorn")}


def require_extra(name: Literal["fleet", "mcp", "web"]) -> None:
    if not all(map(find_spec, _MODULES[name])):
        raise EarnestError(f"This needs Earnest's `{name}` extra, which is not installed.", INSTALL_EXTRAS)
