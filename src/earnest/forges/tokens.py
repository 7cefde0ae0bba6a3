"""Finds the token for a forge, and never sends one meant for github.com to another host."""

import os
import shutil
from urllib.parse import urlsplit

from earnest.errors import EarnestError
from earnest.forges.address import Address

_GITHUB = ("GITHUB_TOKEN", "GH_TOKEN")
_GITHUB_SERVER = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
_GH_SECONDS = 20  # A locked keyring can keep gh waiting.


async def token_for(address: Address) -> str:
    names = token_variables(address)
    token = next((value for name in names if (value := os.environ.get(name, "").strip())), "")
    if not token and address.kind == "github":
        token = await _token_of_gh(urlsplit(address.site).netloc, names)
    if not token:
        other_way = ", or run `gh auth login`" if address.kind == "github" else ""
        raise EarnestError(f"There is no token for {address.site}.", f"Set {names[0]}{other_way}.")
    if not (token.isascii() and token.isprintable()):
        raise EarnestError(f"The token for {address.site} has stray characters.", f"Set {names[0]} again.")
    return token


def token_variables(address: Address) -> tuple[str, ...]:
    """The variables that may hold the forge's token. The first that is set wins."""
    if address.kind != "github":
        return (f"{address.kind.upper()}_TOKEN",)
    host = urlsplit(address.site).hostname or ""
    if host == "github.com" or host.endswith(".ghe.com"):
        return _GITHUB
    # Anyone can name a host github.something. Any other host counts as GitHub only by the user's consent.
    named = (
        os.environ.get("GH_HOST", "").lower(),
        urlsplit(os.environ.get("GITHUB_SERVER_URL", "")).hostname,
    )
    is_guessed = host.startswith("github.") and host not in named
    return _GITHUB_SERVER if is_guessed else (*_GITHUB_SERVER, *_GITHUB)


async def _token_of_gh(host: str, allowed: tuple[str, ...]) -> str:
    import anyio

    # Some versions of gh answer with GITHUB_TOKEN for any host.
    env = {name: value for name, value in os.environ.items() if name in allowed or name not in _GITHUB}
    if program := shutil.which("gh"):
        with anyio.move_on_after(_GH_SECONDS):
            done = await anyio.run_process(
                [program, "auth", "token", "--hostname", host], check=False, env=env
            )
            return done.stdout.decode(errors="replace").strip() if done.returncode == 0 else ""
    return ""
