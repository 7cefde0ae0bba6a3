"""What Earnest needs of a forge. Methods raise `EarnestError`, of kind `forge` unless they say otherwise."""

from collections.abc import Callable
from datetime import datetime
from typing import Literal, Protocol

from earnest.core.issue import Comment, Issue
from earnest.core.record import Record

ForgeKind = Literal["github", "gitlab", "gitea"]
CiState = Literal["none", "pending", "passed", "failed"]


class Reference(Record, frozen=True):
    """An issue as the user named it."""

    number: int
    url: str | None = None


class Pull(Record, frozen=True):
    """A pull request as the forge shows it."""

    number: int
    url: str
    state: Literal["open", "merged", "closed"]
    draft: bool
    base: str
    branch: str
    head: str
    """The commit. Forges take a moment to notice a push."""
    conflicting: bool = False
    """A hint, to be confirmed with git: while it works this out, Gitea says True and the others False."""
    merged_at: datetime | None = None


class CiFailure(Record, frozen=True):
    """One failed CI job."""

    id: str
    """Stable, and new for each run of the job."""
    name: str
    log: str = ""
    """The end of the job's log where the forge has it, else the job's own summary."""


class Ci(Record, frozen=True):
    """The state of CI on one commit."""

    state: CiState
    """`failed` as soon as one job has; `none` when nothing has reported on the commit."""
    failures: tuple[CiFailure, ...] = ()
    pending: tuple[str, ...] = ()
    """The names of the jobs that have not finished."""


class Feedback(Record, frozen=True):
    """A comment or review on a pull request, by someone with write access."""

    id: str
    """Stable, and unique within the pull request."""
    author: str
    text: str
    """Without hidden HTML comments."""
    path: str | None = None
    line: int | None = None


class OwnComment(Record, frozen=True):
    """A comment of Earnest's, with its text as that was sent to the forge."""

    id: str
    text: str


class Discussion(Record, frozen=True):
    """What is new in an issue's comments."""

    comments: dict[str, Comment] = {}
    """The new comments of people with write access, by id, oldest first."""
    own: str | None = None
    """The present text of the comment of Earnest's that was asked for, unless it was deleted."""


IsNew = Callable[[str, Comment], bool]
"""Tells from a comment's id and content whether it is new. It is asked once of each, oldest first."""


class Access(Record, frozen=True):
    """Whose token this is, and whether it may push."""

    project: str
    account: str | None
    """The token's account. None if the token may not look that up."""
    may_push: bool | None
    """None where the forge does not tell."""


class Forge(Protocol):
    """A client for one project on GitHub, GitLab or Gitea."""

    @property
    def kind(self) -> ForgeKind: ...

    def number_of(self, reference: Reference) -> int:
        """The issue's number. Refuses the URL of an issue in another repository."""

    async def access(self) -> Access: ...

    async def may_push(self) -> bool | None:
        """`access().may_push`, without looking up the token's account."""

    async def require_pull_access(self) -> None:
        """Raises if the forge shows in advance that it will refuse a pull request. It changes nothing."""

    async def issue(self, number: int) -> Issue:
        """Reads an issue. Refuses one that is closed, missing or a pull request.

        It has the comments of its author and of people with write access, and never Earnest's own.
        """

    async def attachment(self, issue: Issue, link: str, limit: int) -> bytes:
        """The content of an upload on this forge. Any other link is refused without a request."""

    async def issue_is_open(self, number: int) -> bool: ...

    async def find_issues(self, label: str | None = None, milestone: str | None = None) -> list[int]:
        """The open issues that match both, lowest number first."""

    async def approved_by_label(self, issue: Issue, label: str) -> Issue | None:
        """The issue without the comments that an outsider wrote or changed after the label was added.

        None if the label was added without write access, or an outsider has changed the title or text since.
        It takes an issue that was already read, so that no edit can slip in after this check.
        """

    async def has_commented_since_label(self, number: int, key: str, label: str) -> bool:
        """Whether this account's comment for the key was written or changed after the label was put on."""

    async def upsert_comment(self, number: int, key: str, body: str, on_pull: bool = False) -> OwnComment:
        """Leaves exactly one comment by this account for the key, however often it is called."""

    async def discussion(self, number: int, own: str | None, is_new: IsNew) -> Discussion:
        """The new comments, and the text of Earnest's comment with the id `own`.

        Takes one request, unless there is a new comment.
        """

    async def pull(self, number: int) -> Pull: ...

    async def withdraw_pull(self, branch: str, body: str, base: str | None = None) -> Pull | None:
        """Makes the branch's open pull request, if it has one, a draft with this body."""

    async def ensure_pull(
        self,
        branch: str,
        base: str,
        title: str,
        body: str,
        draft: bool,
        keep_base: bool = False,
        template: str = "",
        is_new: bool = False,
    ) -> Pull:
        """Opens a pull request, or brings the open one's body, base and draft state up to date.

        `template` is the project's, filled in. It follows the body, and a person's edits to it are kept.
        `is_new` saves a request for a branch that was only just created.
        Where drafts are not to be had it opens an ordinary one. A failure to open is of kind `pr_creation`.
        """

    async def ci(self, commit: str) -> Ci: ...

    async def feedback(self, pull_number: int) -> list[Feedback]:
        """What people with write access said, oldest first. Approvals and Earnest's comments are left out."""
