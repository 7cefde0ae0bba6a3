"""Commits travel between machines as refs that no branch list shows and no clone fetches.

Each ref is named by its commit and never moves. So a worker that wakes late has nothing to overwrite, and
one that dies between its push and its report leaves the last reported commit in place.
"""

from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import quote

from earnest.core.evidence import SECRET
from earnest.core.job import Revision
from earnest.errors import EarnestError
from earnest.evidence.bulk import oversized_files
from earnest.evidence.secret_scan import secrets_added
from earnest.git.remote import Remote

_ROOT = "refs/earnest/fleet"


@dataclass(frozen=True)
class PrivateRefs:
    """One issue's private refs on the remote."""

    remote: Remote
    issue: str

    async def save(self, revision: Revision) -> None:
        if await oversized_files(self.remote.git, revision.base, revision.head):
            raise EarnestError("One of them holds a file that is too large.", kind="git")
        found = await secrets_added(self.remote.git, revision.base, revision.head)
        if any(finding.kind == SECRET for finding in found):
            raise EarnestError("One of them holds a secret.", kind="git")
        await self.remote.upload_large_files(revision.head)
        await self._push(f"{revision.head}:{self._folder}/{revision.head}")

    async def fetch(self) -> None:
        if refs := await self._listed():
            words = ("--no-tags", "--no-write-fetch-head", "--refmap=", "--", self.remote.name)
            await self.remote.ask("fetch", *words, *refs)

    async def remove(self, but: Collection[str] = ()) -> None:
        if refs := [ref for ref in await self._listed() if ref.rpartition("/")[2] not in but]:
            await self._push(*(f":{ref}" for ref in refs))

    @property
    def _folder(self) -> str:
        # A file's name can be anything, and a ref's cannot.
        return f"{_ROOT}/{quote(self.issue, safe='').replace('.', '%2E').replace('~', '%7E')}"

    async def _listed(self) -> list[str]:
        listing = await self.remote.ask("ls-remote", "--", self.remote.name, f"{self._folder}/*")
        return [line.split("\t")[1] for line in listing.splitlines()]

    async def _push(self, *refspecs: str) -> None:
        await self.remote.ask("push", "--quiet", "--no-follow-tags", "--", self.remote.name, *refspecs)
