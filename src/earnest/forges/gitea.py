"""Gitea and Forgejo."""

from datetime import datetime, timedelta
from itertools import count
from typing import cast
from urllib.parse import quote, urlsplit

from msgspec import Struct
from msgspec.structs import replace

from earnest.forges.forge import Pull
from earnest.forges.github_common import (
    WRITE_LEVELS,
    CommentReply,
    GitHubStyleForge,
    IssueReply,
    Label,
    PullReply,
    ReviewReply,
    User,
    person,
    requests_among,
)
from earnest.forges.http import Query
from earnest.forges.markers import titled
from earnest.forges.records import (
    CiJob,
    CommentRecord,
    IssueEdit,
    IssueHistory,
    IssueRecord,
    JobState,
    OpenPull,
    Person,
    same_name,
)

_LIMIT: Query = {"limit": 50}
_STATES: dict[str, JobState] = {"failure": "failed", "error": "failed", "pending": "pending"}


class _Event(Struct):
    type: str
    created_at: datetime
    user: User | None = None
    body: str = ""
    label: Label | None = None

    def edit(self) -> IssueEdit:
        return IssueEdit(person(self.user), self.created_at)


_EventsOrNull = cast(type[list[_Event]], list[_Event] | None)


class _InlineComment(CommentReply):
    position: int = 0
    original_position: int = 0
    resolver: User | None = None


class _Status(Struct):
    id: int
    context: str
    status: str
    description: str = ""
    target_url: str = ""


class _ActionsItem(Struct):
    id: int
    html_url: str


class _ActionsList(Struct):
    workflow_runs: list[_ActionsItem] = []
    jobs: list[_ActionsItem] = []


class _Team(Struct):
    id: int
    permission: str
    units_map: dict[str, str] | None = None

    @property
    def writes(self) -> bool:
        levels = (self.permission, (self.units_map or {}).get("repo.code"))
        return any(level in WRITE_LEVELS for level in levels)


class _Role(Struct):
    is_owner: bool


class Gitea(GitHubStyleForge):
    """The client for Gitea and Forgejo."""

    async def _writers(self, people: set[Person]) -> set[Person]:
        """The people with write access.

        Uses assignees: the permission API is for admins, and misses teams.
        """
        assignees = {person(user) for user in await self._api.get(f"{self._repo}/assignees", list[User])}
        candidates = people & assignees
        if not candidates or any(same_name(each.login, self._owner) for each in assignees):
            return candidates
        # In an organization, the members of a team that only reads are assignees too.
        teams = await self._api.find(f"{self._repo}/teams", list[_Team], unless=(405,)) or []
        if all(team.writes for team in teams):
            return candidates
        return {each for each in candidates if await self._is_known_to_write(each, teams)}

    async def _is_known_to_write(self, person: Person, teams: list[_Team]) -> bool:
        """Whether write access can be confirmed.

        A token sees only some teams, and anyone else is untrusted.
        """
        api, login, hidden = self._address.api, quote(person.login, safe=""), (403, 404)
        for team in teams:
            url = f"{api}/teams/{team.id}/members/{login}"
            if team.writes and await self._api.find(url, User, unless=hidden) is not None:
                return True
        role = await self._api.find(
            f"{api}/users/{login}/orgs/{self._owner}/permissions", _Role, unless=hidden
        )
        return (role is not None and role.is_owner) or await self._has_write_permission(person, unless=hidden)

    async def _open_tickets(self, label: str | None, milestone: str | None) -> list[IssueRecord]:
        query = {"state": "open", "type": "issues", "labels": label, "milestones": milestone, **_LIMIT}
        return [
            each.ticket() for each in await self._api.every(f"{self._repo}/issues", list[IssueReply], query)
        ]

    async def _history(self, number: int) -> IssueHistory:
        url = f"{self._repo}/issues/{number}"
        events: list[_Event] = []
        for page in count(1):  # The timeline has no next-page links or true total.
            more = await self._api.get(f"{url}/timeline", _EventsOrNull, {"page": page, **_LIMIT})
            if not more:
                break
            events += more
        issue = await self._api.get(url, IssueReply)
        author = person(issue.user)
        added = [each for each in events if each.type == "label" and each.body == "1"]
        # The API shows no edits, so any later activity may have been one by the author, the only outsider who
        # can edit. The labelling counts as activity too, and may be stamped a second after its event.
        return IssueHistory(
            opened=IssueEdit(author, issue.created_at),
            labelled=[(each.label.name, each.edit()) for each in added if each.label],
            edited=[IssueEdit(author, issue.updated_at - timedelta(seconds=1))],
        )

    async def _reviews(self, number: int) -> list[CommentRecord]:
        url = f"{self._repo}/pulls/{number}/reviews"
        reviews = await self._api.every(url, list[ReviewReply], _LIMIT)
        notes = requests_among(reviews)
        for review in reviews:
            if review.comments_count and review.state != "PENDING" and not review.dismissed:
                comments = await self._api.get(f"{url}/{review.id}/comments", list[_InlineComment])
                unresolved = [each for each in comments if not each.resolver]
                notes += [each.note(each.position or each.original_position or None) for each in unresolved]
        return notes

    async def _open_pull(self, branch: str) -> OpenPull | None:
        replies = await self._api.every(f"{self._repo}/pulls", list[PullReply], {"state": "open", **_LIMIT})
        return self._first_from(branch, replies)

    async def _create_pull(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        fields = {"head": self._head(branch), "base": base, "title": _title(title, draft), "body": body}
        return self._pull_of(await self._api.send("POST", f"{self._repo}/pulls", fields, PullReply))

    async def _set_draft(self, found: OpenPull, draft: bool) -> Pull:
        return await self._edit_pull(found.pull.number, title=_title(found.title, draft))

    async def _jobs(self, commit: str) -> list[CiJob]:
        statuses = await self._api.every(f"{self._repo}/commits/{commit}/statuses", list[_Status], _LIMIT)
        latest = {status.context: status for status in sorted(statuses, key=lambda status: status.id)}
        pages = [each.target_url for each in latest.values() if _STATES.get(each.status) == "failed"]
        logs = await self._logs(commit) if any("/actions/runs/" in page for page in pages) else {}
        jobs = []
        for name, status in latest.items():
            id = f"status-{commit[:12]}-{status.id}"  # Gitea numbers statuses per commit.
            # A rerun job keeps its URL, so add the id to avoid the cached log.
            log = f"{logs[status.target_url]}?of={id}" if status.target_url in logs else None
            jobs.append(CiJob(id, name, _STATES.get(status.status, "passed"), status.description, log))
        return jobs

    async def _logs(self, commit: str) -> dict[str, str]:
        """The address of each Actions job's log, by the path of its page. Only an owner may list runs."""
        url, logs = f"{self._repo}/actions", {}
        runs = await self._api.find(f"{url}/runs?head_sha={commit}", _ActionsList, unless=(403, 404))
        for run in runs.workflow_runs if runs else ():
            for job in (await self._api.get(f"{url}/runs/{run.id}/jobs", _ActionsList, _LIMIT)).jobs:
                logs[urlsplit(job.html_url).path] = f"{url}/jobs/{job.id}/logs"
        return logs

    def _pull_of(self, reply: PullReply) -> Pull:
        pull = super()._pull_of(reply)
        # `mergeable` is also false for every draft, and while Gitea is checking.
        may_conflict = not reply.draft and reply.merge_base != reply.base.sha
        return replace(pull, conflicting=pull.conflicting and may_conflict)


def _title(title: str, draft: bool) -> str:
    return titled(title, "WIP: " if draft else "")
