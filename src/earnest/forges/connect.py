"""Opens the forge that a repository's remote points to."""

import os
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from earnest.config.schema import ForgeSettings
from earnest.errors import EarnestError
from earnest.forges.address import Address, locate, parse_reference
from earnest.forges.forge import Forge
from earnest.git.repository import Repository
from earnest.system.redaction import keep_secret

__all__ = ["open_forge", "parse_reference", "remote_address"]

_TOKEN_VARIABLES = {
    "github": ("GITHUB_TOKEN", "GH_TOKEN"),
    "gitlab": ("GITLAB_TOKEN",),
    "gitea": ("GITEA_TOKEN",),
}


@asynccontextmanager
async def open_forge(repository: Repository, settings: ForgeSettings) -> AsyncIterator[Forge]:
    """Sends no request of its own."""
    address = locate(remote_address(repository, settings), settings)
    token = await _token(address)
    keep_secret(token)

    from earnest.forges.factory import client_for  # Deferred: httpx is slow to import.

    async with client_for(address, token) as forge:
        yield forge


def remote_address(repository: Repository, settings: ForgeSettings) -> str:
    configured = repository.git.attempt_now("config", "--get-all", f"remote.{settings.remote}.url")
    if not configured.ok:
        raise EarnestError(
            f"This repository has no remote `{settings.remote}`, so there is no forge to ask.",
            "Add one with `git remote add`, or set `remote` under [forge]. "
            "Without a forge, issues can be Markdown files, and work ends on a local branch.",
        )
    address = configured.text.split("\n")[0]
    # `insteadOf` may lead to a mirror, so it is followed only for shorthands such as `gh:owner/name`.
    if "://" in address or "@" in address:
        return address
    return repository.git.attempt_now("remote", "get-url", "--", settings.remote).text


async def _token(address: Address) -> str:
    names = _TOKEN_VARIABLES[address.kind]
    token = next((value for name in names if (value := os.environ.get(name, "").strip())), "")
    if not token and address.kind == "github":
        token = await _token_of_gh(urlsplit(address.site).netloc)
    if not token:
        other_way = ", or run `gh auth login`" if address.kind == "github" else ""
        raise EarnestError(f"There is no token for {address.site}.", f"Set {names[0]}{other_way}.")
    if not (token.isascii() and token.isprintable()):
        raise EarnestError(f"The token for {address.site} has stray characters.", f"Set {names[0]} again.")
    return token


async def _token_of_gh(host: str) -> str:
    import anyio

    if program := shutil.which("gh"):
        with anyio.move_on_after(20):  # A locked keyring can keep it waiting.
            done = await anyio.run_process([program, "auth", "token", "--hostname", host], check=False)
            return done.stdout.decode(errors="replace").strip() if done.returncode == 0 else ""
    return ""
