"""github.com and GitHub Enterprise."""

from msgspec import Struct

from earnest.forges.forge import Pull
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


class _Status(Struct):
    id: int
    context: str
    state: str
    description: str | None = None


class _Statuses(Struct):
    statuses: list[_Status]


class _App(Struct):
    slug: str = ""


class _Output(Struct):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class _CheckRun(Struct):
    id: int
    name: str
    output: _Output
    conclusion: str | None = None
    app: _App | None = None


class _CheckRuns(Struct):
    check_runs: list[_CheckRun]


class GitHub(GitHubStyleForge):
    """The client for GitHub."""

    TEXT_LIMIT = 65_536

    @property
    def _graph(self) -> Graph:
        return Graph(self._api, self._address)

    async def _whoami(self) -> str | None:
        return await super()._whoami() or await self._graph.app_login()

    async def _writers(self, people: set[Person]) -> set[Person]:
        # `author_association` will not do: it calls readers members, and hides private members.
        listed = await self._listed_writers() if len(people) > 1 else None
        writers = people & set(listed or ())
        if listed is not None and len(listed) < PAGE_SIZE:
            return writers
        return writers | {each for each in people - writers if await self._has_write_permission(each)}

    async def _listed_writers(self) -> list[Person] | None:
        """The first page only, as an organization may have thousands. Not every token may ask."""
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

    async def _history(self, number: int) -> IssueHistory:
        return await self._graph.history(number)

    async def _reviews(self, number: int) -> list[CommentRecord]:
        reviews = await self._api.every(f"{self._repo}/pulls/{number}/reviews", list[ReviewReply])
        comments = await self._api.every(f"{self._repo}/pulls/{number}/comments", list[_InlineComment])
        withheld = {review.id for review in reviews if review.state in ("PENDING", "DISMISSED")}
        published = [each for each in comments if each.pull_request_review_id not in withheld]
        return requests_among(reviews) + [each.note(each.line or each.original_line) for each in published]

    async def _open_pull(self, branch: str) -> OpenPull | None:
        found = await self._open_pull_under(self._owner, branch)
        if not found and self._api.was_redirected:
            repository = await self._api.get(self._repo, RepositoryReply)
            return await self._open_pull_under(repository.owner.login, branch)
        return found

    async def _open_pull_under(self, owner: str, branch: str) -> OpenPull | None:
        query = {"state": "open", "head": f"{owner}:{branch}"}
        return self._first_from(branch, await self._api.get(f"{self._repo}/pulls", list[PullReply], query))

    async def _create_pull(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        fields = {"head": branch, "base": base, "title": titled(title), "body": body, "draft": draft}
        try:
            return self._pull_of(await self._api.send("POST", f"{self._repo}/pulls", fields, PullReply))
        except Refusal as refusal:
            if draft and _lacks_drafts(refusal):
                return await self._create_pull(branch, base, title, body, draft=False)
            raise

    async def _set_draft(self, found: OpenPull, draft: bool) -> Pull:
        try:
            await self._graph.set_draft(found.node_id, draft)
        except Refusal as refusal:
            if not _lacks_drafts(refusal):
                raise
        return await self.pull(found.pull.number)

    async def _jobs(self, commit: str) -> list[CiJob]:
        url = f"{self._repo}/commits/{commit}"
        statuses = await self._api.every_in(f"{url}/status", _Statuses, lambda page: page.statuses)
        runs = await self._api.every_in(f"{url}/check-runs", _CheckRuns, lambda page: page.check_runs)
        newest = {run.name: run.id for run in sorted(runs, key=lambda run: run.id)}
        # Two workflows may have jobs of one name, so only a cancelled run gives way to a later one.
        current = [run for run in runs if run.conclusion != "cancelled" or run.id == newest[run.name]]
        return [*map(_job_of_status, statuses), *map(self._job_of_run, current)]

    def _job_of_run(self, run: _CheckRun) -> CiJob:
        passed = run.conclusion in ("success", "neutral", "skipped")
        waiting = run.conclusion in (None, "action_required")
        said = "\n\n".join(filter(None, (run.output.title, run.output.summary, run.output.text)))
        in_actions = run.app is not None and run.app.slug == "github-actions"
        return CiJob(
            f"check-{run.id}",
            run.name,
            "passed" if passed else "pending" if waiting else "failed",
            said or run.conclusion or "",
            f"{self._repo}/actions/jobs/{run.id}/logs" if in_actions else None,
        )


def _job_of_status(status: _Status) -> CiJob:
    return CiJob(
        f"status-{status.id}",
        status.context,
        "passed" if status.state == "success" else "pending" if status.state == "pending" else "failed",
        status.description or "",
    )


def _lacks_drafts(refusal: Refusal) -> bool:
    return refusal.status == 422 and "draft pull requests are not supported" in refusal.cause.lower()
