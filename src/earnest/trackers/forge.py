"""A forge's issues as a tracker. Only here is an issue's id turned into the forge's number."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from earnest.core.issue import Issue
from earnest.forges.address import parse_reference
from earnest.forges.forge import Discussion, Forge, IsNew, OwnComment


@dataclass(frozen=True)
class ForgeTracker:
    """The `Tracker` of the repository's own forge."""

    forge: Callable[[], Awaitable[Forge]]

    async def id_of(self, reference: str) -> str:
        parsed = parse_reference(reference)
        assert parsed, "`Trackers.for_reference` sends only numbers and URLs here"
        return str((await self.forge()).number_of(parsed))

    async def read(self, reference: str) -> Issue:
        return await (await self.forge()).issue(int(await self.id_of(reference)))

    async def attachment(self, issue: Issue, link: str, limit: int) -> bytes:
        return await (await self.forge()).attachment(issue, link, limit)

    async def is_open(self, issue: str) -> bool:
        return not issue.isdigit() or await (await self.forge()).issue_is_open(int(issue))

    async def find(self, label: str | None = None, milestone: str | None = None) -> list[str]:
        return [str(number) for number in await (await self.forge()).find_issues(label, milestone)]

    async def comment(self, issue: str, key: str, body: str) -> OwnComment:
        return await (await self.forge()).upsert_comment(int(issue), key, body)

    async def discussion(self, issue: str, own: str | None, is_new: IsNew) -> Discussion:
        return await (await self.forge()).discussion(int(issue), own, is_new)

    async def approved_by_label(self, issue: Issue, label: str) -> Issue | None:
        return await (await self.forge()).approved_by_label(issue, label)

    async def has_commented_since_label(self, issue: str, key: str, label: str) -> bool:
        return await (await self.forge()).has_commented_since_label(int(issue), key, label)
