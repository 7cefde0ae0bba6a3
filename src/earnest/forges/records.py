"""What each forge's API is translated into, before any of it is trusted."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from earnest.forges.forge import Pull

JobState = Literal["pending", "passed", "failed"]


@dataclass(frozen=True)
class Person:
    """An account on the forge."""

    login: str
    id: int = 0


NOBODY = Person("ghost")
"""Forges put all deleted accounts under this one name."""


@dataclass(frozen=True)
class Upload:
    """A file that is attached beside a text, as on Gitea."""

    name: str
    link: str
    at: datetime


@dataclass(frozen=True)
class IssueRecord:
    """An issue as the forge returns it, before its text is parsed."""

    number: int
    title: str
    text: str
    url: str
    author: Person
    labels: tuple[str, ...]
    milestone: str | None
    is_open: bool
    is_pull: bool = False
    uploads: tuple[Upload, ...] = ()
    has_blockers: bool = False
    """Whether the forge's own links mark it as blocked by other issues."""


@dataclass(frozen=True)
class CommentRecord:
    """A comment or review, by anyone."""

    id: int
    author: Person
    text: str
    at: datetime
    """When it was last changed."""
    kind: Literal["review", "inline", "comment"] = "comment"
    path: str | None = None
    line: int | None = None
    uploads: tuple[Upload, ...] = ()


@dataclass(frozen=True)
class IssueEdit:
    """Who changed an issue, and when."""

    by: Person
    at: datetime


@dataclass(frozen=True)
class IssueHistory:
    """Who opened, labelled and edited an issue."""

    opened: IssueEdit
    labelled: list[tuple[str, IssueEdit]]
    """Each time that a label was put on, with its name."""
    edited: list[IssueEdit]

    def labelling(self, label: str) -> IssueEdit:
        """Who last added the label, and when. A template's labels count as added by the issue's author."""
        labellings = [edit for name, edit in self.labelled if same_name(name, label)]
        return max(labellings, key=lambda edit: edit.at, default=self.opened)


@dataclass(frozen=True)
class CiJob:
    """One CI job on a commit."""

    id: str
    name: str
    state: JobState
    summary: str = ""
    log_url: str | None = None


@dataclass(frozen=True)
class OpenPull:
    """An open pull request, with the fields needed to edit it."""

    pull: Pull
    title: str
    body: str
    node_id: str = ""


def same_name(one: str, other: str | None) -> bool:
    return other is not None and one.casefold() == other.casefold()
