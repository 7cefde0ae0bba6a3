"""The three things that GitHub offers only through GraphQL."""

import time
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from earnest.forges.address import Address
from earnest.forges.github_common import Label, User, person
from earnest.forges.http import Api
from earnest.forges.http_errors import Refusal
from earnest.forges.records import IssueEdit, IssueHistory

T = TypeVar("T")

_HISTORY = """
query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    issue(number: $number) {
      by: author { login }
      at: createdAt
      edits: userContentEdits(first: 100) { nodes { by: editor { login } at: editedAt } }
      renames: timelineItems(last: 100, itemTypes: [RENAMED_TITLE_EVENT]) {
        nodes { ... on RenamedTitleEvent { by: actor { login } at: createdAt } }
      }
      labellings: timelineItems(last: 100, itemTypes: [LABELED_EVENT]) {
        nodes { ... on LabeledEvent { by: actor { login } at: createdAt label { name } } }
      }
    }
  }
}"""


class _Problem(Struct):
    message: str
    type: str = ""


class _Envelope(Struct):
    data: object = None
    errors: list[_Problem] = []


class _Event(Struct):
    at: datetime
    by: User | None
    label: Label | None = None

    def edit(self) -> IssueEdit:
        return IssueEdit(person(self.by), self.at)


class _Nodes(Struct, Generic[T]):
    nodes: list[T]


class _Issue(_Event, kw_only=True):
    edits: _Nodes[_Event]
    renames: _Nodes[_Event]
    labellings: _Nodes[_Event]


class _Repository(Struct):
    issue: _Issue


class _HistoryData(Struct):
    repository: _Repository


class _ViewerData(Struct):
    viewer: User


@dataclass(frozen=True)
class Graph:
    """A client for GitHub's GraphQL API."""

    api: Api
    address: Address

    async def app_login(self) -> str:
        """The login of an app's token, such as that of Actions, which may not read /user."""
        viewer = (await self._ask("query { viewer { login } }", _ViewerData)).viewer
        return viewer.login.removesuffix("[bot]") + "[bot]"

    async def history(self, number: int) -> IssueHistory:
        owner, _, name = self.address.project.partition("/")
        data = await self._ask(_HISTORY, _HistoryData, owner=owner, name=name, number=number)
        issue = data.repository.issue
        return IssueHistory(
            opened=issue.edit(),
            labelled=[(each.label.name, each.edit()) for each in issue.labellings.nodes if each.label],
            edited=[each.edit() for each in (*issue.edits.nodes, *issue.renames.nodes)],
        )

    async def set_draft(self, node_id: str, draft: bool) -> None:
        change = "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview"
        query = f"mutation($id: ID!) {{ {change}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}"
        await self._ask(query, object, id=node_id)

    async def _ask(self, query: str, shape: type[T], **variables: object) -> T:
        url = self.address.api.removesuffix("/v3") + "/graphql"
        reply = await self.api.send("POST", url, {"query": query, "variables": variables}, _Envelope)
        if not reply.errors:
            return msgspec.convert(reply.data, shape)
        # GraphQL fails with status 200, also at its rate limit, which is counted by the hour.
        cause = "GitHub refused: " + "; ".join(problem.message for problem in reply.errors)
        if any(problem.type.startswith("RATE_LIMIT") for problem in reply.errors):
            raise Refusal(cause, "Try again in an hour.", 429, time.time() + 3600)
        raise Refusal(cause, "Check that the token may write to contents and pull requests.", 422)
