"""A challenge is a test that a reviewer wrote to break a criterion. These are its stored records."""

from typing import Literal

from msgspec import Struct

from earnest.core.evidence import Observation
from earnest.core.issue import Criterion
from earnest.core.record import Record, digest


class Challenge(Record, frozen=True):
    """Earnest's own copy of a reviewer's test file."""

    criterion: Criterion
    path: str
    content: str = ""
    refused: str = ""
    """Why it is never run, such as a bad path. Its content is then not kept."""

    @property
    def key(self) -> str:
        """Identifies it by content as well as path, so that a later review cannot replace a failing one."""
        return digest(self.criterion.id, self.criterion.text, self.path, self.content, self.refused)


class ChallengeResult(Record, frozen=True):
    """How one challenge ended on one tree."""

    key: str
    outcome: Literal["passed", "failed", "not_run"]
    tests: tuple[str, ...] = ()
    """The ids of its tests that had this outcome."""
    message: str = ""
    """How it failed, or why it did not run."""
    fitted: tuple[Observation, ...] = ()
    """Findings for source that is fitted to this challenge."""


class ChallengeHistory(Struct):
    """All that happened to one challenge."""

    challenge: Challenge
    criteria_then: frozenset[str]
    """The ids of the issue's criteria when it was written."""
    results: dict[str, ChallengeResult] = {}
    """Its results, keyed by `State.checked_tree`."""
    dropped: str = ""
    """Why it does not count: it was refused, or did not run on the tree that it was written for."""
    failure: ChallengeResult | None = None
    """Its latest failure."""
    shown_to_coder: bool = False
    dispute: str | None = None
    """The coder's reason why it expects the wrong thing."""
