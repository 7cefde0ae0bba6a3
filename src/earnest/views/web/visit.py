"""What a page is made from."""

from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import Request

from earnest.git.repository import Repository
from earnest.journal.journal import Journal
from earnest.views.board import Row, row_of


@dataclass(frozen=True)
class Visit:
    """One request to the dashboard, with the repository and its journal."""

    repository: Repository
    journal: Journal
    request: Request

    def issue(self) -> Row:
        issue = self.request.path_params["issue"]
        if summary := self.journal.summaries.of(issue):
            return row_of(self.journal, summary)
        raise HTTPException(404, f"Earnest has not run {issue} here.")
