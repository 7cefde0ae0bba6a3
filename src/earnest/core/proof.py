"""The proof for each criterion: the reviewer names its evidence, and Earnest checks and grades it."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, get_args

from msgspec.structs import replace

from earnest.core.agent_results import Judged, Review
from earnest.core.citations import Citation
from earnest.core.evidence import TestStatus
from earnest.core.named_tests import TestIndex, unknown_ids
from earnest.core.record import Record

ProofKind = Literal["red_to_green", "passed_before", "cited", "opinion"]
STRONGEST_FIRST: tuple[ProofKind, ...] = get_args(ProofKind)

_MOST_SOURCES = 3


class Proof(Record, frozen=True):
    """What Earnest made of a reviewer's evidence for one criterion."""

    criterion: str
    kind: ProofKind
    sources: tuple[str, ...] = ()
    """The ids of the tests, or the files and lines."""


@dataclass(frozen=True)
class TestHistory:
    """How each test ended on the reviewed tree, and on the old code."""

    statuses: Mapping[str, TestStatus] = field(default_factory=dict)
    fixed: Collection[str] = ()
    """The tests that fail on the old code and pass on the new."""
    passed_before: Collection[str] = ()

    @cached_property
    def index(self) -> TestIndex:
        return TestIndex(self.statuses, self.fixed)

    def passing(self, tests: Iterable[str]) -> list[str]:
        return [test for test in tests if self.statuses[test] == "passed"]


def with_proofs(
    review: Review,
    claims: Mapping[str, str],
    tests: TestHistory,
    citations: Mapping[str, Iterable[Citation]],
    lengths: Mapping[str, int],
) -> tuple[Review, tuple[Proof, ...]]:
    """The review, in which a `met` criterion whose evidence is false has become `pending`, and the proofs.

    `claims` holds the part of each criterion's evidence that is to be checked, and `citations` the files
    that it names. `lengths` holds the number of lines of each file that is cited with a line.
    """
    entries, proofs = [], []
    for judged in review.criteria:
        claim, cited = replace(judged, evidence=claims[judged.id]), list(citations[judged.id])
        proof = _proof(claim, tests, cited, lengths)
        if judged.status == "met" and (flaw := _flaw(claim, proof, tests, cited, lengths)):
            evidence = f"{flaw} The reviewer said: {judged.evidence}"
            entries.append(replace(judged, status="pending", evidence=evidence))
        else:
            entries.append(judged)
        if judged.status == "met":
            proofs.append(proof)
    return replace(review, criteria=tuple(entries)), tuple(proofs)


def without_tests_of(paths: Iterable[str], evidence: str) -> str:
    """The evidence, less its mentions of these files and of their tests."""
    for path in paths:
        name = re.escape(path.rpartition("/")[2])
        evidence = re.sub(rf"(?<![\w./-])(?:[\w./-]*/)?{name}(?!\w)\S*", "", evidence)
    return evidence


def _proof(judged: Judged, tests: TestHistory, cited: list[Citation], lengths: Mapping[str, int]) -> Proof:
    named = tests.passing(test for meant in tests.index.named_in(judged.evidence) for test in meant)
    # A check that gives no per-test results is known by its name, which is often an ordinary word.
    whole_check = [name for name in [judged.evidence.strip(" `.")] if name in tests.fixed]
    places = [c.label() for c in cited if len(c.paths) == 1 and _exists(c, lengths)]
    pointed_at = [] if named else tests.passing(_tests_at(cited))
    only_old = pointed_at if all(test in tests.passed_before for test in pointed_at) else []
    sources: dict[ProofKind, list[str]] = {
        "red_to_green": [test for test in named if test in tests.fixed] or whole_check,
        "passed_before": [test for test in named if test in tests.passed_before] or only_old,
        "cited": named or places,
    }
    kind = next((kind for kind, found in sources.items() if found), None)
    if kind is None:
        return Proof(judged.id, "opinion")
    return Proof(judged.id, kind, tuple(sources[kind][:_MOST_SOURCES]))


def _flaw(
    judged: Judged, proof: Proof, tests: TestHistory, cited: list[Citation], lengths: Mapping[str, int]
) -> str | None:
    if tests.statuses and (unproven := _unproven_tests(judged.evidence, tests)):
        return f"Earnest did not see {', '.join(unproven)} pass."
    if (pointed_at := _tests_at(cited)) and not tests.passing(pointed_at):
        return f"Earnest did not see {pointed_at[0]} pass."
    for citation in cited:
        if not citation.paths:
            return f"There is no file {citation.written}."
        if not _exists(citation, lengths):
            longest = max(lengths[path] for path in citation.paths)
            return f"There is no {citation.label()}: the file ends at line {longest}."
    if judged.demands == "change" and proof.kind == "passed_before":
        return f"It asks for new behaviour, but {proof.sources[0]} passes on the old code too."
    return None


def _tests_at(cited: list[Citation]) -> list[str]:
    """The tests at the cited places, if every citation is of a test.

    Such evidence is graded as those tests.
    """
    are_tests = all(citation.tests for citation in cited)
    return list(dict.fromkeys(test for citation in cited for test in citation.tests)) if are_tests else []


def _exists(citation: Citation, lengths: Mapping[str, int]) -> bool:
    return any(all(1 <= line <= lengths[path] for line in citation.lines) for path in citation.paths)


def _unproven_tests(evidence: str, tests: TestHistory) -> list[str]:
    named = tests.index.named_in(evidence)
    not_passed = [meant[0] for meant in named if not tests.passing(meant)]
    return not_passed or unknown_ids(evidence, tests.passing(tests.statuses))
