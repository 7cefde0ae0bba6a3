"""gitlab.com and self-hosted GitLab."""

import re
from datetime import datetime
from urllib.parse import quote

import anyio
from msgspec import Struct

from earnest.forges.base import HostedForge
from earnest.forges.forge import Pull
from earnest.forges.http_errors import Refusal
from earnest.forges.markers import is_marked, titled
from earnest.forges.records import (
    NOBODY,
    CiJob,
    CommentRecord,
    IssueEdit,
    IssueHistory,
    IssueRecord,
    OpenPull,
    Person,
    same_name,
)

PAUSES_FOR_BRANCH = (1, 2, 4, 8, 15, 30)
"""Seconds. GitLab's API can take over half a minute to see a branch that was just pushed."""
_DEVELOPER = 30
_EDIT_NOTE = re.compile(r"(<\w+>)?changed (the description|title)")
_SECTION_MARK = re.compile(r"section_(?:start|end):\d+:[^\r\n]*\r")
_STAMP = r"\d{4}-\d\d-\d\dT[\d:.]+Z [0-9a-f]{2}[OE]"
# A runner starts each line with its time and stream, and then `+` if it continues the line before.
_LINE_HEAD = re.compile(rf"\n?^{_STAMP}\+|^{_STAMP} ", re.MULTILINE)


class _User(Struct):
    id: int
    username: str


def _person(user: _User | None) -> Person:
    return Person(user.username, user.id) if user else NOBODY


class _Member(_User):
    access_level: int
    state: str = "active"


class _Milestone(Struct):
    title: str


class _Issue(Struct):
    iid: int
    title: str
    state: str
    web_url: str
    created_at: datetime
    labels: tuple[str, ...]
    author: _User | None = None
    description: str | None = None
    milestone: _Milestone | None = None

    def ticket(self) -> IssueRecord:
        return IssueRecord(
            self.iid,
            self.title,
            self.description or "",
            self.web_url,
            _person(self.author),
            self.labels,
            self.milestone.title if self.milestone else None,
            is_open=self.state == "opened",
        )


class _Position(Struct):
    new_path: str | None = None
    new_line: int | None = None
    old_line: int | None = None


class _Note(Struct):
    id: int
    body: str
    updated_at: datetime
    author: _User | None = None
    system: bool = False
    internal: bool | None = None
    resolved: bool | None = None
    position: _Position | None = None

    def note(self) -> CommentRecord:
        author, place = _person(self.author), self.position
        if not place:
            return CommentRecord(self.id, author, self.body, self.updated_at)
        line = place.new_line or place.old_line
        return CommentRecord(self.id, author, self.body, self.updated_at, "inline", place.new_path, line)


class _Label(Struct):
    name: str


class _LabelEvent(Struct):
    action: str
    created_at: datetime
    user: _User | None = None
    label: _Label | None = None

    def edit(self) -> IssueEdit:
        return IssueEdit(_person(self.user), self.created_at)


class _MergeRequest(Struct):
    iid: int
    web_url: str
    state: str
    title: str
    source_branch: str
    target_branch: str
    target_project_id: int
    source_project_id: int | None = None
    description: str | None = None
    sha: str | None = None
    draft: bool = False
    has_conflicts: bool = False
    merged_at: datetime | None = None

    def pull(self) -> Pull:
        is_open = self.state in ("opened", "locked")  # Locked while it is being merged.
        return Pull(
            self.iid,
            self.web_url,
            "open" if is_open else "merged" if self.state == "merged" else "closed",
            self.draft,
            self.target_branch,
            self.source_branch,
            self.sha or "",
            conflicting=is_open and self.has_conflicts,
            merged_at=self.merged_at,
        )


class _Project(Struct):
    id: int
    path_with_namespace: str


class _Fork(_Project):
    forked_from_project: _Project | None = None


class _Status(Struct):
    id: int
    name: str
    status: str
    allow_failure: bool = False
    description: str | None = None


class GitLab(HostedForge):
    """The client for GitLab."""

    _fork: _Fork | None = None

    @property
    def _project(self) -> str:
        return self._url_of(self._address.project)

    @property
    def _source(self) -> str:
        return self._url_of(self._address.source)

    def _url_of(self, project: str) -> str:
        return f"{self._address.api}/projects/{quote(project, safe='')}"

    async def _known_fork(self) -> _Fork | None:
        if self._address.fork and not self._fork:
            self._fork = await self._api.get(self._source, _Fork)
        return self._fork

    async def pull(self, number: int) -> Pull:
        return (await self._api.get(f"{self._project}/merge_requests/{number}", _MergeRequest)).pull()

    async def _whoami(self) -> str | None:
        user = await self._api.find(f"{self._address.api}/user", _User, unless=(403,))
        return user.username if user else None

    async def _may_push(self) -> bool | None:
        await self._api.get(self._source, object)  # Raises if the token cannot see the project.
        user = await self._api.find(f"{self._address.api}/user", _User, unless=(403,))
        return bool(await self._developers(self._source, {_person(user)})) if user else None

    async def _writers(self, people: set[Person]) -> set[Person]:
        return await self._developers(self._project, people)

    async def _developers(self, project: str, people: set[Person]) -> set[Person]:
        query = {"user_ids[]": sorted(person.id for person in people)}
        members = await self._api.every(f"{project}/members/all", list[_Member], query)
        return people & {
            _person(each) for each in members if each.state == "active" and each.access_level >= _DEVELOPER
        }

    async def _ticket(self, number: int) -> IssueRecord | None:
        issue = await self._api.find(f"{self._project}/issues/{number}", _Issue)
        return issue.ticket() if issue else None

    async def _open_tickets(self, label: str | None, milestone: str | None) -> list[IssueRecord]:
        query = {"state": "opened", "labels": label, "milestone": milestone}
        return [
            each.ticket() for each in await self._api.every(f"{self._project}/issues", list[_Issue], query)
        ]

    async def _history(self, number: int) -> IssueHistory:
        url = f"{self._project}/issues/{number}"
        issue = await self._api.get(url, _Issue)
        events = await self._api.every(f"{url}/resource_label_events", list[_LabelEvent])
        added = [each for each in events if each.action == "add"]
        notes = await self._notes(number, on_pull=False)
        edits = [each for each in notes if each.system and _EDIT_NOTE.match(each.body)]
        return IssueHistory(
            opened=IssueEdit(_person(issue.author), issue.created_at),
            labelled=[(each.label.name, each.edit()) for each in added if each.label],
            edited=[IssueEdit(_person(each.author), each.updated_at) for each in edits],
        )

    def _notes_url(self, number: int, on_pull: bool) -> str:
        return f"{self._project}/{'merge_requests' if on_pull else 'issues'}/{number}/notes"

    async def _notes(self, number: int, on_pull: bool) -> list[_Note]:
        query = {"order_by": "created_at", "sort": "asc"}
        return await self._api.every(self._notes_url(number, on_pull), list[_Note], query)

    async def _comments(self, number: int, on_pull: bool) -> list[CommentRecord]:
        # Skip internal notes, which could leak through the prompt into a plan that everyone can read.
        notes = await self._notes(number, on_pull)
        return [each.note() for each in notes if not (each.system or each.internal or _is_settled(each))]

    async def _add_comment(self, number: int, text: str, on_pull: bool) -> int:
        return (await self._api.send("POST", self._notes_url(number, on_pull), {"body": text}, _Note)).id

    async def _edit_comment(self, number: int, id: int, text: str, on_pull: bool) -> None:
        await self._api.send("PUT", f"{self._notes_url(number, on_pull)}/{id}", {"body": text}, _Note)

    async def _reviews(self, number: int) -> list[CommentRecord]:
        return []  # GitLab's reviews are notes, which `_comments` returns.

    async def _open_pull(self, branch: str) -> OpenPull | None:
        query, fork = {"state": "opened", "source_branch": branch}, await self._known_fork()
        for found in await self._api.every(f"{self._project}/merge_requests", list[_MergeRequest], query):
            if found.source_project_id == (fork.id if fork else found.target_project_id):
                return OpenPull(found.pull(), found.title, found.description or "")
        return None

    async def _create_pull(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        fields: dict[str, object] = {
            "source_branch": branch,
            "target_branch": base,
            "title": _title(title, draft),
            "description": body,
        }
        if fork := await self._known_fork():
            fields["target_project_id"] = await self._target_id(fork)
        url, pauses = f"{self._source}/merge_requests", iter(PAUSES_FOR_BRANCH)
        while True:
            try:
                return (await self._api.send("POST", url, fields, _MergeRequest)).pull()
            except Refusal as refusal:
                is_early = refusal.status == 400 and "source_branch: does not exist" in refusal.cause
                if not is_early or (pause := next(pauses, None)) is None:
                    raise
            await anyio.sleep(pause)

    async def _target_id(self, fork: _Fork) -> int:
        parent = fork.forked_from_project
        if parent and same_name(parent.path_with_namespace, self._address.project):
            return parent.id
        return (await self._api.get(self._project, _Project)).id

    async def _update_pull(self, number: int, body: str, base: str | None) -> Pull:
        return await self._edit_pull(number, description=body, **({"target_branch": base} if base else {}))

    async def _set_draft(self, found: OpenPull, draft: bool) -> Pull:
        return await self._edit_pull(found.pull.number, title=_title(found.title, draft))

    async def _edit_pull(self, number: int, **changes: str) -> Pull:
        url = f"{self._project}/merge_requests/{number}"
        return (await self._api.send("PUT", url, changes, _MergeRequest)).pull()

    async def _jobs(self, commit: str) -> list[CiJob]:
        """The commit's CI jobs, from the source project: a fork's merge request runs its pipeline there."""
        statuses = await self._api.every(
            f"{self._source}/repository/commits/{commit}/statuses", list[_Status]
        )
        latest = {status.name: status for status in sorted(statuses, key=lambda status: status.id)}
        return [self._job_of(status) for status in latest.values()]

    def _job_of(self, status: _Status) -> CiJob:
        passed = status.allow_failure or status.status in ("success", "skipped")
        return CiJob(
            f"job-{status.id}",
            status.name,
            "passed" if passed else "failed" if status.status in ("failed", "canceled") else "pending",
            status.description or status.status,
            f"{self._source}/jobs/{status.id}/trace",
        )

    def _tidy_log(self, log: str) -> str:
        return _SECTION_MARK.sub("", _LINE_HEAD.sub("", log))


def _is_settled(note: _Note) -> bool:
    return bool(note.resolved) and not is_marked(note.body)


def _title(title: str, draft: bool) -> str:
    return titled(title, "Draft: " if draft else "")
