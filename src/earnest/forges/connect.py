"""Opens the forge that a repository's remote points to."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec.structs import replace

from earnest.config.schema import ForgeSettings
from earnest.errors import EarnestError
from earnest.forges.address import Address, locate, parse_reference
from earnest.forges.forge import Forge
from earnest.forges.ssh_alias import without_alias
from earnest.forges.tokens import token_for
from earnest.git.repository import Repository
from earnest.system.redaction import keep_secret

__all__ = ["forge_address", "open_forge", "parse_reference", "remote_address"]


@asynccontextmanager
async def open_forge(repository: Repository, settings: ForgeSettings) -> AsyncIterator[Forge]:
    """Opens a client for the repository's forge. This sends no request."""
    address = _with_fork(repository, settings, forge_address(repository, settings))
    token = await token_for(address)
    keep_secret(token)

    from earnest.forges.factory import client_for  # Deferred: httpx is slow to import.

    async with client_for(address, token) as forge:
        yield forge


def forge_address(repository: Repository, settings: ForgeSettings) -> Address:
    remote = remote_address(repository, settings)
    return locate(remote if settings.url else without_alias(repository.git, remote), settings)


def _with_fork(repository: Repository, settings: ForgeSettings, address: Address) -> Address:
    if settings.branch_remote == settings.remote:
        return address
    if not repository.git.attempt_now("config", f"remote.{settings.branch_remote}.url").ok:
        raise EarnestError(
            f"This repository has no remote `{settings.branch_remote}` to push to.",
            "Add your fork with `git remote add`, or change `push_remote` under [forge].",
        )
    fork = forge_address(repository, replace(settings, remote=settings.branch_remote, repository=None))
    if fork.api != address.api:
        raise EarnestError(
            f"The remote `{settings.branch_remote}` is on {fork.site}, so no pull request can lead from it "
            f"to {address.site}.",
            "Name your fork on that forge as `push_remote` under [forge].",
        )
    return address if fork.project.lower() == address.project.lower() else replace(address, fork=fork.project)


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
