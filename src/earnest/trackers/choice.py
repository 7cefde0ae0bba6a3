"""Which tracker an issue belongs to."""

from dataclasses import dataclass, field

from earnest.core.issue import Issue
from earnest.forges.address import parse_reference
from earnest.trackers.files import FileTracker
from earnest.trackers.tracker import Tracker


@dataclass(frozen=True)
class Trackers:
    """The two sources of a repository's issues."""

    project: Tracker
    """Where the project keeps its issues."""
    files: Tracker = field(default_factory=FileTracker)

    def of(self, issue: Issue) -> Tracker:
        return self.project if issue.is_tracked else self.files

    def for_reference(self, reference: str) -> Tracker:
        return self.project if parse_reference(reference) else self.files
