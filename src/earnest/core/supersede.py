"""A reviewer may mark a criterion as superseded only by a later one that a person gave."""

from collections.abc import Iterable

from msgspec.structs import replace

from earnest.core.agent_results import Judged, Review
from earnest.core.issue import Criterion
from earnest.core.review_verdict import criterion_key
from earnest.core.state import State


def with_supersessions_checked(review: Review, state: State) -> Review:
    """Normalises each `by` id. A criterion whose supersession is not valid becomes `pending`."""
    ages = _ages(state)
    criteria = {criterion_key(criterion.id): criterion for criterion in state.criteria}

    def checked(judged: Judged) -> Judged:
        if judged.status != "superseded":
            return replace(judged, by=None)
        later = criteria.get(criterion_key(judged.by or ""))
        if later and later.is_from_person and ages[later.id] > ages[judged.id]:
            return replace(judged, by=later.id)
        note = "The reviewer set it aside, but named no later criterion from a person that replaces it."
        return replace(judged, status="pending", by=None, evidence=f"{note} {judged.evidence}".strip())

    return replace(review, criteria=tuple(map(checked, review.criteria)))


def _ages(state: State) -> dict[str, tuple[int, int, int]]:
    """The order in which criteria were given, by id. Those of the issue's text count as given at once."""
    ages, requests = {}, 0
    for place, criterion in enumerate(state.criteria):
        added_after = state.conversation.added_after.get(criterion.text, 0)
        if criterion.source == "request":
            requests += 1
            ages[criterion.id] = (requests, 0, 0)
        elif criterion.source == "comment":
            ages[criterion.id] = (added_after, 2, place)
        else:
            ages[criterion.id] = (added_after, 1, 0) if criterion.is_from_person else (-1, 0, 0)
    return ages


def overruled(reviews: Iterable[Review], criteria: Iterable[Criterion]) -> list[Judged]:
    """The criteria from a person that a reviewer marked as superseded. A person must confirm these."""
    from_people = {criterion.id for criterion in criteria if criterion.is_from_person}
    said = (judged for review in reviews for judged in review.criteria)
    return [judged for judged in said if judged.status == "superseded" and judged.id in from_people]
