"""What Earnest needs of the place that issues come from."""

from typing import Protocol

from earnest.core.issue import Issue
from earnest.forges.forge import Discussion, IsNew, OwnComment


class Tracker(Protocol):
    """A source of issues. Ids are strings, whatever form they have in the tracker."""

    async def id_of(self, reference: str) -> str:
        """The id of the issue that the user named. Refuses one that belongs to another project."""

    async def read(self, reference: str) -> Issue:
        """Refuses an issue that is closed or missing."""

    async def attachment(self, issue: Issue, link: str, limit: int) -> bytes:
        """The content of an image or upload that the issue links to, up to `limit` bytes.

        Where it is not to be had, the error's cause says why, in words that are fit for a public report.
        """

    async def is_open(self, issue: str) -> bool:
        """True also where the tracker cannot tell."""

    async def find(self, label: str | None = None, milestone: str | None = None) -> list[str]:
        """The open issues that match both, oldest first."""

    async def comment(self, issue: str, key: str, body: str) -> OwnComment:
        """Leaves exactly one comment of Earnest's for the key, however often it is called."""

    async def discussion(self, issue: str, own: str | None, is_new: IsNew) -> Discussion:
        """The new comments of people with write access, and the text of Earnest's comment `own`."""

    async def approved_by_label(self, issue: Issue, label: str) -> Issue | None:
        """As much of the issue as a writer saw when they gave it the label. None if no writer did."""

    async def has_commented_since_label(self, issue: str, key: str, label: str) -> bool:
        """Whether Earnest's comment for the key was written or changed after the label was put on."""
