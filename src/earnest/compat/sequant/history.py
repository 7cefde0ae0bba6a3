"""An issue's story as journal events."""

from collections.abc import Sequence
from typing import Final, NamedTuple

from earnest.compat.sequant.stories import PastCall, Story
from earnest.core.agent_results import Finding, Judged, Result, Review, Work
from earnest.core.events import BranchNamed, Called, Ended, Event, Failed, Submitted
from earnest.core.issue import Issue
from earnest.core.job import Job, Revision
from earnest.core.state import State
from earnest.core.steps import Ending
from earnest.core.summary import CLOSED

TOOL = "sequant"
REASON: Final = "IMPORTED"

_UNKNOWN_REVISION = Revision("", "", "", "")
# sequant keeps a verdict and no criteria. These are the smallest reviews that give the same verdicts.
_REVIEWS: dict[str | None, Result] = {
    "READY_FOR_MERGE": Review((Judged("all", "met"),)),
    "AC_MET_BUT_NOT_A_PLUS": Review((Judged("all", "met"),), (Finding("See sequant's review."),)),
    "NEEDS_VERIFICATION": Review((Judged("all", "pending"),)),
    "AC_NOT_MET": Review((Judged("all", "not_met"),)),
}


class Happening(NamedTuple):
    """An event and its time."""

    at: float
    event: Event


def news(story: Story, known: State | None) -> list[Happening]:
    """What came after all that the journal has of it, so that importing again counts nothing twice."""
    since = known.updated_at if known else 0.0
    calls = [call for call in story.calls if call.is_after(since)]
    if known and not calls and not _stands_otherwise(story, known):
        return []
    start = max(since, min((min(call.start, call.end) for call in calls), default=story.at))
    job = Job(issue_of(story, known), "", imported_from=TOOL)
    # A merge is final, whichever tool recorded it: sequant forgets resolved issues after a week.
    closed = known.ending if known and known.ending and known.ending.state == "merged" else None
    return [
        Happening(start, Submitted(job)),
        *([Happening(start, BranchNamed(story.branch))] if story.branch else []),
        *(Happening(call.end, _event(call)) for call in calls),
        Happening(_end(story, start, calls), Ended(closed or _ending(story), pr=story.pr)),
    ]


def issue_of(story: Story, known: State | None) -> Issue:
    """The title and labels outlast the files that held them."""
    before = known.job.issue if known else Issue(story.id, f"Issue {story.id}")
    return Issue(story.id, story.title or before.title, labels=story.labels or before.labels)


def _stands_otherwise(story: Story, known: State) -> bool:
    if known.ending is None:
        return True  # An import was cut short.
    if known.ending.state in (story.state, "merged"):
        return False
    return story.at > known.updated_at or story.state in CLOSED


def _end(story: Story, start: float, calls: Sequence[PastCall]) -> float:
    return max(story.at, start, *(call.end for call in calls))


def _event(call: PastCall) -> Called | Failed:
    if call.failure:
        return Failed(call.failure, call.phase, TOOL, usage=call.usage, seconds=call.seconds)
    result = _REVIEWS.get(call.verdict, Work())
    return Called(call.phase, TOOL, result, _UNKNOWN_REVISION, call.usage, call.seconds)


def _ending(story: Story) -> Ending:
    if story.state in CLOSED:
        return Ending(story.state, REASON)
    failure = story.calls[-1].failure if story.calls else None
    lines = [
        "This is sequant's work, and Earnest has not checked it.",
        failure.message if failure else None,
        story.worktree and f"sequant's worktree: {story.worktree}",
    ]
    return Ending(story.state, REASON, "\n".join(filter(None, lines)))
