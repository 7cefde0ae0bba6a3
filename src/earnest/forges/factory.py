"""Builds the HTTP client, and the forge client that uses it."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx

from earnest.errors import EarnestError
from earnest.forges.address import Address
from earnest.forges.forge import Forge, ForgeKind
from earnest.forges.gitea import Gitea
from earnest.forges.github import GitHub
from earnest.forges.gitlab import GitLab
from earnest.forges.http import Api

_FORGES: dict[ForgeKind, type[GitHub | GitLab | Gitea]] = {"github": GitHub, "gitlab": GitLab, "gitea": Gitea}


@asynccontextmanager
async def client_for(address: Address, token: str) -> AsyncIterator[Forge]:
    # Not GitLab's PRIVATE-TOKEN: httpx strips only Authorization on a redirect to another host.
    headers = {"Authorization": f"Bearer {token}", "User-Agent": "earnest"}
    if address.kind == "github":
        headers |= {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
    try:
        client = httpx.AsyncClient(headers=headers, timeout=httpx.Timeout(60, connect=10))
    except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
        raise EarnestError(
            f"The network settings in the environment cannot be used: {error}",
            "Check HTTPS_PROXY, ALL_PROXY, NO_PROXY and SSL_CERT_FILE.",
        ) from error
    async with client:
        yield _FORGES[address.kind](address, Api(client))
