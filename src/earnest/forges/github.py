"""github.com and GitHub Enterprise."""

import os
from collections.abc import Mapping

from earnest.forges.forge import Pull
from earnest.forges.github_ci import GitHubCi
from earnest.forges.github_common import (
    CommentReply,
    GitHubStyleForge,
    IssueReply,
    Milestone,
    PullReply,
    RepositoryReply,
    ReviewReply,
    User,
    person,
    requests_among,
)
from earnest.forges.github_graphql import Graph
from earnest.forges.http import PAGE_SIZE
from earnest.forges.http_errors import Refusal
from earnest.forges.markers import titled
from earnest.forges.records import (
    CiJob,
    CommentRecord,
    IssueHistory,
    IssueRecord,
    OpenPull,
    Person,
    same_name,
)


class _InlineComment(CommentReply):
    pull_request_review_id: int | None = None
    line: int | None = None
    original_line: int | None = None


class _Collaborator(User):
    permissions: dict[str, bool] = {}


class GitHub(GitHubStyleForge):
    """The client for GitHub."""

    TEXT_LIMIT = 65_536

    @property
    def _graph(self) -> Graph:
        return Graph(self._api, self._address)

    async def require_pull_access(self) -> None:
        """A job's token can read neither its own permissions nor the setting that may forbid pull requests.

        So this asks for one from a branch to itself, which is never opened. A token that may gets 422.
        """
        if os.environ.get("GITHUB_ACTIONS") != "true" or self._address.fork:
            return
        fields = {"title": "Permission check", "head": "main", "base": "main"}
        try:
            await self._api.send("POST", f"{self._repo}/pulls", fields, object)
        except Refusal as refusal:
            if refusal.status == 403:  # No other answer says that delivery would fail.
                raise

    async def _whoami(self) -> str | None:
        return await super()._whoami() or await self._graph.app_login()

    async def _writers(self, people: set[Person]) -> set[Person]:
        # Not `author_association`: it counts read-only members, and hides private ones.
        listed = await self._listed_writers() if len(people) > 1 else None
        writers = people & set(listed or ())
        if listed is not None and len(listed) < PAGE_SIZE:
            return writers
        try:
            return writers | {each for each in people - writers if await self._has_write_permission(each)}
        except Refusal as refusal:
            if refusal.status != 403:
                raise
        # Only a token with push access may read permissions. A personal repository's owner can always push.
        return writers | {each for each in people if same_name(each.login, self._owner)}

    async def _listed_writers(self) -> list[Person] | None:
        """The first page of collaborators who may push (there may be thousands).

        None if the token may not ask.
        """
        url = f"{self._repo}/collaborators?permission=push&per_page={PAGE_SIZE}"
        users = await self._api.find(url, list[_Collaborator], unless=(403, 404))
        if users is None or not all(user.permissions.get("push") for user in users):
            return None
        return [person(user) for user in users]

    async def _open_tickets(self, label: str | None, milestone: str | None) -> list[IssueRecord]:
        number = None
        if milestone:
            known = await self._api.every(f"{self._repo}/milestones", list[Milestone], {"state": "all"})
            number = next((each.number for each in known if same_name(each.title, milestone)), None)
            if number is None:
                return []
        query = {"state": "open", "labels": label, "milestone": number}
        return [
            each.ticket() for each in await self._api.every(f"{self._repo}/issues", list[IssueReply], query)
        ]

    async def _blockers(self, ticket: IssueRecord) -> list[int]:
        if not ticket.has_blockers:
            return []
        url = f"{self._repo}/issues/{ticket.number}/dependencies/blocked_by"
        issues = ticket.url.rpartition("/")[0]
        found = await self._api.every(url, list[IssueReply])
        return [each.number for each in found if each.html_url == f"{issues}/{each.number}"]

    async def _history(self, number: int) -> IssueHistory:
        return await self._graph.history(number)

    async def _reviews(self, number: int) -> list[CommentRecord]:
        reviews = await self._api.every(f"{self._repo}/pulls/{number}/reviews", list[ReviewReply])
        comments = await self._api.every(f"{self._repo}/pulls/{number}/comments", list[_InlineComment])
        withheld = {review.id for review in reviews if review.state in ("PENDING", "DISMISSED")}
        published = [each for each in comments if each.pull_request_review_id not in withheld]
        return requests_among(reviews) + [each.note(each.line or each.original_line) for each in published]

    async def _open_pull(self, branch: str) -> OpenPull | None:
        found = await self._open_pull_under(self._address.source.partition("/")[0], branch)
        if not found and self._api.was_redirected:
            repository = await self._api.get(self._source_repo, RepositoryReply)
            return await self._open_pull_under(repository.owner.login, branch)
        return found

    async def _open_pull_under(self, owner: str, branch: str) -> OpenPull | None:
        query = {"state": "open", "head": f"{owner}:{branch}"}
        return self._first_from(branch, await self._api.get(f"{self._repo}/pulls", list[PullReply], query))

    async def _create_pull(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        fields = {
            "head": self._head(branch),
            "base": base,
            "title": titled(title),
            "body": body,
            "draft": draft,
        }
        if (fork := self._address.fork) and same_name(fork.partition("/")[0], self._owner):
            fields["head_repo"] = fork  # Both have the same owner, so `head` alone is ambiguous.
        return await self._post_pull(fields)

    async def _post_pull(self, fields: Mapping[str, object]) -> Pull:
        """Opens a pull request, without the extras that GitHub refuses."""
        try:
            return self._pull_of(await self._api.send("POST", f"{self._repo}/pulls", fields, PullReply))
        except Refusal as refusal:
            if fields["draft"] and _lacks_drafts(refusal):
                return await self._post_pull({**fields, "draft": False})
            # By default maintainers may push to a fork's branch, which only a writer of the fork can grant.
            if "maintainer_can_modify" not in fields and "fork_collab" in refusal.cause:
                return await self._post_pull({**fields, "maintainer_can_modify": False})
            raise

    async def _set_draft(self, found: OpenPull, draft: bool) -> Pull:
        try:
            await self._graph.set_draft(found.node_id, draft)
        except Refusal as refusal:
            if not _lacks_drafts(refusal):
                raise
        return await self.pull(found.pull.number)

    async def _jobs(self, commit: str) -> list[CiJob]:
        return await GitHubCi(self._api, self._repo).jobs(commit)


def _lacks_drafts(refusal: Refusal) -> bool:
    return refusal.status == 422 and "draft pull requests are not supported" in refusal.cause.lower()
