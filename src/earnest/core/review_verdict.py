"""What a review amounts to. The model reports on each criterion; the verdict is computed here."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

from msgspec.structs import replace

from earnest.core.agent_results import Finding, Judged, Review
from earnest.core.evidence import Evidence, Observation
from earnest.core.issue import Criterion

Verdict = Literal["AC_NOT_MET", "NEEDS_VERIFICATION", "AC_MET_BUT_NOT_A_PLUS", "READY_FOR_MERGE"]

_WORST_FIRST = ("not_met", "pending", "superseded", "met")
_FILLER = re.compile(
    r"\b(about|also|been|being|does|from|have|into|more|only|other|over|should|some|such|than|that|their"
    r"|them|then|there|these|they|this|those|when|where|which|will|with|without|would)\b"
)


def verdict(reviews: Iterable[Review]) -> Verdict:
    """The worst that any of the reviews gives."""
    reviews = list(reviews)
    statuses = {judged.status for review in reviews for judged in review.criteria}
    if "not_met" in statuses:
        return "AC_NOT_MET"
    if "pending" in statuses:
        return "NEEDS_VERIFICATION"
    return "AC_MET_BUT_NOT_A_PLUS" if any(review.findings for review in reviews) else "READY_FOR_MERGE"


def criterion_key(criterion_id: str) -> str:
    return re.sub(r"\W", "", criterion_id).upper()


def criterion_named(written: str, criteria: Sequence[Criterion]) -> Criterion | None:
    """The criterion with this id, however a model spelled it: `ac1` is `AC-1`."""
    return next(
        (criterion for criterion in criteria if criterion_key(criterion.id) == criterion_key(written)), None
    )


def worst(entries: Iterable[Judged]) -> Judged:
    return min(entries, key=lambda judged: _WORST_FIRST.index(judged.status))


def aligned_with_criteria(
    review: Review, criteria: tuple[Criterion, ...], standing: tuple[Judged, ...] = ()
) -> Review:
    """The review with one entry for each criterion that it mentions: the worst, under the exact id.

    `standing` holds earlier objections to the same tree.
    """
    said: dict[str, list[Judged]] = {}
    for judged in review.criteria + standing:
        said.setdefault(criterion_key(judged.id), []).append(judged)
    entries = [replace(worst(own), id=c.id) for c in criteria if (own := said.get(criterion_key(c.id)))]
    # A reviewer cannot add criteria, so an unmet one with an unknown id is kept as a finding.
    known = {criterion_key(criterion.id) for criterion in criteria}
    objections = tuple(
        Finding(f"The reviewer found {judged.id}, which is not a criterion, unmet.", judged.evidence)
        for judged in review.criteria
        if judged.status == "not_met" and criterion_key(judged.id) not in known
    )
    return replace(review, criteria=tuple(entries), findings=review.findings + objections)


def left_out(review: Review, criteria: tuple[Criterion, ...]) -> list[str]:
    judged = {entry.id for entry in review.criteria}
    return [criterion.id for criterion in criteria if criterion.id not in judged]


def unaccepted_changes(
    evidence: Evidence, review: Review, criteria: tuple[Criterion, ...]
) -> list[Observation]:
    """Changed old tests and fitted code that the reviewer did not tie to a criterion."""
    known = {criterion_key(criterion.id) for criterion in criteria}
    accepted = {
        change.test for change in review.accepted_test_changes if criterion_key(change.criterion) in known
    }
    return [
        change
        for change in evidence.to_justify
        if change.subject not in accepted and change.subject.partition("[")[0] not in accepted
    ]


def is_non_goal(finding: Finding, non_goals: tuple[str, ...]) -> bool:
    if finding.non_goal is not None:
        return finding.non_goal
    return any(len(_words(finding.description) & _words(non_goal)) >= 2 for non_goal in non_goals)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", _FILLER.sub("", text.lower())))


def to_fix(findings: Iterable[Finding], non_goals: tuple[str, ...]) -> list[Finding]:
    """The findings that go to the coder. The rest are reported, and left for a person."""
    return [f for f in findings if f.recommended_action == "fix_now" and not is_non_goal(f, non_goals)]
