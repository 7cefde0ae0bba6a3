"""What people have said about an issue since it was first run, as part of its state."""

from collections import Counter
from collections.abc import Iterable
from itertools import count

from msgspec import Struct, field
from msgspec.structs import replace

from earnest.core.agent_results import Question
from earnest.core.issue import Comment, Criterion
from earnest.core.record import Record


class Request(Record, frozen=True):
    """A change that a person asked for, and the criterion that it became."""

    key: str
    criterion: Criterion
    author: str | None = None


class Answer(Record, frozen=True):
    """A person's reply to the planner. It has no questions if it only adds to the reply before it."""

    questions: tuple[Question, ...]
    text: str
    author: str | None = None


class PostedPlan(Record, frozen=True):
    """The plan's comment on the issue, as Earnest last saw it."""

    comment: str
    digest: str
    criteria: tuple[Criterion, ...]
    """The criteria that Earnest listed in the comment, and that are still there. A newer plan may differ."""


class Conversation(Struct):
    """People's requests, answers and edits. Kept for good, so that no restart drops one."""

    requests: list[Request] = []
    answers: list[Answer] = []
    needs_approval: bool = False
    """Set by `--approve-plan` and cleared only by an approval, whatever later flags say."""
    plans: int = 0
    """How many plans were written."""
    posted: PostedPlan | None = None
    earlier_plan: str = ""
    """The plan that the planner is to revise."""
    plan_was_edited: bool = False
    """A person wrote some of the current plan, or of `earlier_plan`."""
    earlier_criteria: tuple[Criterion, ...] = ()
    """The criteria of the plan before, which stand if the planner gives no others."""
    found_unmet: list[str] = []
    """The planner's criteria that a review had rejected when `--force` let the planner start over."""
    background: Counter[Comment] = field(default_factory=Counter)
    """The comments that the issue had when it was first run. They are context, not requests.

    Stored comments have no ids, so they are counted: the same words, posted again, are new.
    """
    added_after: dict[str, int] = {}
    """For a criterion that was added to the issue later, by its text: how many requests came before it."""


def comment_of(key: str) -> str:
    """The id of the comment that an event's key names. What follows `@` tells its versions apart."""
    return key.partition("@")[0]


def free_request_id(taken: Iterable[str]) -> str:
    used = {name.upper().replace("-", "") for name in taken}
    return next(f"R-{number}" for number in count(1) if f"R{number}" not in used)


def with_requests(own: tuple[Criterion, ...], requests: list[Request]) -> tuple[Criterion, ...]:
    """The issue's own criteria, then one for each request. Every id is distinct."""
    if not requests:
        return own
    asked = [request.criterion for request in requests]
    texts, ids = {criterion.text for criterion in asked}, {criterion.id for criterion in asked}
    # A planner that is shown the requests may repeat them among its own criteria.
    kept = [c for c in own if c.is_from_person or not (c.text in texts or c.id in ids)]
    own_ids = {criterion.id for criterion in kept}
    for criterion in asked:
        if criterion.id in own_ids:  # The issue was edited, and now uses this id itself.
            criterion = replace(criterion, id=free_request_id(own_ids | ids))
            ids.add(criterion.id)
        kept.append(criterion)
    return tuple(kept)
