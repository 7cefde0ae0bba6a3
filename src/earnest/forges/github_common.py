"""The part of GitHub's API that Gitea shares."""

import re
from abc import ABC
from datetime import datetime
from typing import Literal
from urllib.parse import quote

from msgspec import Struct

from earnest.forges.base import HostedForge
from earnest.forges.forge import Pull
from earnest.forges.records import NOBODY, CommentRecord, IssueRecord, OpenPull, Person, Upload, same_name

WRITE_LEVELS = ("write", "admin", "owner")
_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ", re.MULTILINE)


class User(Struct):
    """A user in the API's JSON."""

    login: str


def person(user: User | None) -> Person:
    return Person(user.login) if user else NOBODY


class Label(Struct):
    """A label in the API's JSON."""

    name: str


class Milestone(Struct):
    """A milestone in the API's JSON."""

    title: str
    number: int = 0


class Asset(Struct):
    """An attached file in Gitea's JSON."""

    name: str
    uuid: str
    created_at: datetime


def uploads_of(assets: list[Asset] | None) -> tuple[Upload, ...]:
    return tuple(Upload(each.name, f"/attachments/{each.uuid}", each.created_at) for each in assets or ())


class _Dependencies(Struct):
    total_blocked_by: int = 0


class IssueReply(Struct):
    """An issue in the API's JSON."""

    number: int
    title: str
    state: str
    html_url: str
    created_at: datetime
    updated_at: datetime
    user: User | None = None
    body: str | None = None
    labels: list[Label] | None = None
    milestone: Milestone | None = None
    pull_request: object = None
    assets: list[Asset] | None = None
    issue_dependencies_summary: _Dependencies | None = None

    def ticket(self) -> IssueRecord:
        links = self.issue_dependencies_summary
        return IssueRecord(
            self.number,
            self.title,
            self.body or "",
            self.html_url,
            person(self.user),
            tuple(label.name for label in self.labels or ()),
            self.milestone.title if self.milestone else None,
            is_open=self.state == "open",
            is_pull=self.pull_request is not None,
            uploads=uploads_of(self.assets),
            has_blockers=links is not None and links.total_blocked_by > 0,
        )


class CommentReply(Struct):
    """A comment in the API's JSON."""

    id: int
    updated_at: datetime
    user: User | None = None
    body: str = ""
    path: str | None = None
    assets: list[Asset] | None = None

    def note(self, line: int | None = None) -> CommentRecord:
        kind: Literal["inline", "comment"] = "inline" if self.path else "comment"
        return CommentRecord(
            self.id,
            person(self.user),
            self.body,
            self.updated_at,
            kind,
            self.path,
            line,
            uploads_of(self.assets),
        )


class ReviewReply(Struct):
    """A review in the API's JSON."""

    id: int
    state: str
    user: User | None = None
    body: str = ""
    submitted_at: datetime | None = None
    dismissed: bool = False
    comments_count: int = 0


class _Identified(Struct):
    id: int
    full_name: str = ""


class Side(Struct):
    """A pull request's base or head in the API's JSON."""

    ref: str
    sha: str
    repo: _Identified | None = None


class PullReply(Struct):
    """A pull request in the API's JSON."""

    number: int
    html_url: str
    state: str
    title: str
    base: Side
    head: Side
    body: str | None = None
    draft: bool = False
    merged_at: datetime | None = None
    mergeable: bool | None = None
    merge_base: str = ""
    node_id: str = ""


class _Permissions(Struct):
    admin: bool = False
    push: bool = False
    pull: bool = False


class RepositoryReply(Struct):
    """A repository in the API's JSON."""

    owner: User
    permissions: _Permissions | None = None


class _Permission(Struct):
    permission: str


class GitHubStyleForge(HostedForge, ABC):
    """The base class of the GitHub and Gitea clients."""

    @property
    def _repo(self) -> str:
        return f"{self._address.api}/repos/{self._address.project}"

    @property
    def _source_repo(self) -> str:
        return f"{self._address.api}/repos/{self._address.source}"

    def _head(self, branch: str) -> str:
        fork = self._address.fork
        return f"{fork.partition('/')[0]}:{branch}" if fork else branch

    @property
    def _owner(self) -> str:
        return self._address.project.partition("/")[0]

    async def pull(self, number: int) -> Pull:
        return self._pull_of(await self._api.get(f"{self._repo}/pulls/{number}", PullReply))

    async def _update_pull(self, number: int, body: str, base: str | None) -> Pull:
        return await self._edit_pull(number, body=body, **({"base": base} if base else {}))

    async def _edit_pull(self, number: int, **changes: str) -> Pull:
        return self._pull_of(
            await self._api.send("PATCH", f"{self._repo}/pulls/{number}", changes, PullReply)
        )

    async def _whoami(self) -> str | None:
        user = await self._api.find(f"{self._address.api}/user", User, unless=(403,))
        return user.login if user else None

    async def _may_push(self) -> bool | None:
        granted = (await self._api.get(self._source_repo, RepositoryReply)).permissions
        # GitHub reports every permission as false for an app's token, so the answer is unknown.
        return granted.push if granted and granted.pull else None

    async def _has_write_permission(self, person: Person, *, unless: tuple[int, ...] = (404,)) -> bool:
        url = f"{self._repo}/collaborators/{quote(person.login, safe='')}/permission"
        reply = await self._api.find(url, _Permission, unless=unless)
        return reply is not None and reply.permission in WRITE_LEVELS

    async def _ticket(self, number: int) -> IssueRecord | None:
        reply = await self._api.find(f"{self._repo}/issues/{number}", IssueReply)
        return reply.ticket() if reply else None

    async def _comments(self, number: int, on_pull: bool) -> list[CommentRecord]:
        replies = await self._api.every(f"{self._repo}/issues/{number}/comments", list[CommentReply])
        return [each.note() for each in replies]

    async def _add_comment(self, number: int, text: str, on_pull: bool) -> int:
        url = f"{self._repo}/issues/{number}/comments"
        return (await self._api.send("POST", url, {"body": text}, CommentReply)).id

    async def _edit_comment(self, number: int, id: int, text: str, on_pull: bool) -> None:
        await self._api.send("PATCH", f"{self._repo}/issues/comments/{id}", {"body": text}, CommentReply)

    def _tidy_log(self, log: str) -> str:
        """Cuts the log after its last error, since the job's clean-up would crowd the error out."""
        before, error, after = _TIMESTAMP.sub("", log).rpartition("##[error]")
        return before + error + after.partition("\n")[0] if error else after

    def _pull_of(self, reply: PullReply) -> Pull:
        is_open = reply.state == "open"
        return Pull(
            reply.number,
            reply.html_url,
            "open" if is_open else "merged" if reply.merged_at else "closed",
            reply.draft,
            reply.base.ref,
            reply.head.ref,
            reply.head.sha,
            conflicting=is_open and reply.mergeable is False,
            merged_at=reply.merged_at,
        )

    def _first_from(self, branch: str, replies: list[PullReply]) -> OpenPull | None:
        for reply in replies:
            if reply.head.ref == branch and self._is_from_source(reply):
                return OpenPull(self._pull_of(reply), reply.title, reply.body or "", reply.node_id)
        return None

    def _is_from_source(self, reply: PullReply) -> bool:
        fork, head = self._address.fork, reply.head.repo
        if fork is None or head is None or head == reply.base.repo:
            return fork is None and head == reply.base.repo
        # Compare owners only, since the remote may use a renamed fork's old name.
        return same_name(head.full_name.partition("/")[0], fork.partition("/")[0])


def requests_among(reviews: list[ReviewReply]) -> list[CommentRecord]:
    """The reviews whose text asks for something. Each state has GitHub's name and Gitea's."""
    asking = ("CHANGES_REQUESTED", "REQUEST_CHANGES", "COMMENTED", "COMMENT")
    return [
        CommentRecord(review.id, person(review.user), review.body, review.submitted_at, "review")
        for review in reviews
        if review.state in asking and review.submitted_at and not review.dismissed
    ]
