"""What a review amounts to. The model reports on each criterion; the verdict is computed here."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal

from msgspec.structs import replace

from earnest.core.agent_results import Finding, Judged, Review
from earnest.core.evidence import CHANGED_TEST, Evidence, Observation, TestStatus
from earnest.core.issue import Criterion

Verdict = Literal["AC_NOT_MET", "NEEDS_VERIFICATION", "AC_MET_BUT_NOT_A_PLUS", "READY_FOR_MERGE"]

_WORST_FIRST = ("not_met", "pending", "superseded", "met")
_FILLER = re.compile(
    r"\b(about|also|been|being|does|from|have|into|more|only|other|over|should|some|such|than|that|their"
    r"|them|then|there|these|they|this|those|when|where|which|will|with|without|would)\b"
)
_TEST_ID = re.compile(r"[\w./-]+\.\w+(?:::\w+)+")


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


def aligned_with_criteria(
    review: Review, criteria: tuple[Criterion, ...], standing: tuple[Judged, ...] = ()
) -> Review:
    """One entry for each criterion that the review speaks of, its worst, under the criterion's own id.

    `standing` holds earlier objections to the same tree.
    """
    entries = []
    for criterion in criteria:
        if said := [
            judged
            for judged in review.criteria + standing
            if criterion_key(judged.id) == criterion_key(criterion.id)
        ]:
            worst = min(said, key=lambda judged: _WORST_FIRST.index(judged.status))
            entries.append(replace(worst, id=criterion.id))
    # A reviewer cannot add criteria, but an objection of its own must not vanish.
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


def with_citations_checked(review: Review, tests: Mapping[str, TestStatus]) -> Review:
    """A criterion that rests on a test which did not pass on this tree becomes pending."""

    def checked(judged: Judged) -> Judged:
        doubtful = _unproven_tests(judged.evidence, tests) if judged.status == "met" and tests else []
        if not doubtful:
            return judged
        note = f"Earnest did not see {', '.join(doubtful)} pass. The reviewer said: {judged.evidence}"
        return replace(judged, status="pending", evidence=note)

    return replace(review, criteria=tuple(map(checked, review.criteria)))


def _unproven_tests(evidence: str, tests: Mapping[str, TestStatus]) -> list[str]:
    passed = [test for test, status in tests.items() if status == "passed"]
    not_passed = [test for test, status in tests.items() if status != "passed" and _names(evidence, test)]
    cited = [found for found in _TEST_ID.findall(evidence) if re.search("test|spec", found, re.IGNORECASE)]
    unknown = [found for found in cited if not any(_names(test, found.removeprefix("./")) for test in passed)]
    return list(dict.fromkeys(not_passed + unknown))


def _names(text: str, test: str) -> bool:
    return test in text and re.search(rf"(?<!\w){re.escape(test)}(?!\w)", text) is not None


def unaccepted_changes(
    evidence: Evidence, review: Review, criteria: tuple[Criterion, ...]
) -> list[Observation]:
    """Changed old tests that the reviewer did not tie to a criterion."""
    known = {criterion_key(criterion.id) for criterion in criteria}
    accepted = {
        change.test for change in review.accepted_test_changes if criterion_key(change.criterion) in known
    }
    return [
        change
        for change in evidence.of_kind(CHANGED_TEST)
        if change.subject not in accepted and change.subject.partition("[")[0] not in accepted
    ]


def is_non_goal(finding: Finding, non_goals: tuple[str, ...]) -> bool:
    if finding.non_goal is not None:
        return finding.non_goal
    return any(len(_words(finding.description) & _words(non_goal)) >= 2 for non_goal in non_goals)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{4,}", _FILLER.sub("", text.lower())))


def to_fix(findings: Iterable[Finding], non_goals: tuple[str, ...]) -> list[Finding]:
    """The rest are reported, and left for a person."""
    return [f for f in findings if f.recommended_action == "fix_now" and not is_non_goal(f, non_goals)]
