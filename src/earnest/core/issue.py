"""An issue as the engine sees it, wherever it came from."""

from collections.abc import Iterable, Sequence
from itertools import count
from typing import Literal

from earnest.core.record import Record

CriterionSource = Literal["issue", "comment", "request", "plan", "title"]


class Criterion(Record, frozen=True):
    """One thing that the change must do, and where it was asked for."""

    id: str
    text: str
    source: CriterionSource = "issue"

    @property
    def is_from_person(self) -> bool:
        """False for what the planner proposed, and for the title when it stands in for criteria."""
        return self.source not in ("plan", "title")


def without_sources(criteria: Iterable[Criterion]) -> tuple[Criterion, ...]:
    """The criteria without their source, which must not affect digests and comparisons."""
    return tuple(Criterion(criterion.id, criterion.text) for criterion in criteria)


def extended(criteria: Sequence[Criterion], more: Iterable[Criterion]) -> tuple[Criterion, ...]:
    """`criteria` plus those of `more` whose text is new. Ids stay stable when more are added later."""
    by_id, texts = {each.id: each for each in criteria}, {each.text for each in criteria}
    free = (name for number in count(1) if (name := f"AC-{number}") not in by_id)
    for criterion in more:
        if criterion.text not in texts:
            name = criterion.id if criterion.id and criterion.id not in by_id else next(free)
            by_id[name] = Criterion(name, criterion.text, criterion.source)
            texts.add(criterion.text)
    return tuple(by_id.values())


class Comment(Record, frozen=True):
    """A comment by the issue's author or someone with write access. The text is raw, markers included."""

    author: str
    text: str


class Issue(Record, frozen=True):
    """An issue's text, and what was read from it."""

    id: str
    title: str
    body: str = ""
    """Without hidden HTML comments."""
    path: str | None = None
    """The absolute path of a file issue; None for an issue on a forge."""
    url: str | None = None
    labels: tuple[str, ...] = ()
    criteria: tuple[Criterion, ...] = ()
    non_goals: tuple[str, ...] = ()
    depends_on: tuple[str, ...] = ()
    comments: tuple[Comment, ...] = ()
    candidates: tuple[str, ...] = ()
    """Checkboxes that may be tasks, or may be part of a form. The planner decides."""
    uploads: tuple[tuple[str, str], ...] = ()
    """The name and link of each file that is attached beside the text of the issue or a comment."""

    @property
    def takes_proposals(self) -> bool:
        """Whether the planner is asked for criteria: its own text states none, or may state more."""
        return bool(self.candidates) or all(criterion.source != "issue" for criterion in self.criteria)

    @property
    def is_tracked(self) -> bool:
        """Whether it lives in a tracker where people comment on it and close it, and not in a file."""
        return self.path is None

    @property
    def uses_remote(self) -> bool:
        """Whether its base comes from the remote and its branch goes there. A file needs no network."""
        return self.path is None
