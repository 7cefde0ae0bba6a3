"""What shows each criterion. The reviewer names its evidence, and Earnest checks what that is worth."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, get_args

from msgspec.structs import replace

from earnest.core.agent_results import Judged, Review
from earnest.core.citations import Citation
from earnest.core.evidence import TestStatus
from earnest.core.record import Record

ProofKind = Literal["red_to_green", "passed_before", "cited", "opinion"]
STRONGEST_FIRST: tuple[ProofKind, ...] = get_args(ProofKind)

_TEST_ID = re.compile(r"(?<![\w./-])[\w./-]+\.\w+(?:::\w+)+")
_SEPARATOR = re.compile(r"::| > |(?<=\w)\.(?=test)")
_NOT_PROSE = re.compile(r"\w*(?:_|[a-z][A-Z])[\w/]*|\S+(?: \S+){2,}")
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
    """They fail on the old code and pass on the new."""
    passed_before: Collection[str] = ()

    @cached_property
    def passed_by_name(self) -> dict[str, list[str]]:
        """The tests that pass, by their own name: without file, class, group or parameters."""
        by_name: dict[str, list[str]] = {}
        for test, status in self.statuses.items():
            if status == "passed":
                by_name.setdefault(_SEPARATOR.split(_without_row(test))[-1], []).append(test)
        return by_name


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
    named = _tests_named(judged.evidence, tests.passed_by_name)
    # A check that gives no per-test results is known by its name, which is often an ordinary word.
    whole_check = [name for name in [judged.evidence.strip(" `.")] if name in tests.fixed]
    places = [c.label() for c in cited if len(c.paths) == 1 and _exists(c, lengths)]
    pointed_at = [] if named else [t for t in _tests_at(cited) if tests.statuses[t] == "passed"]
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
    if tests.statuses and (unproven := _unproven_tests(judged.evidence, tests.statuses)):
        return f"Earnest did not see {', '.join(unproven)} pass."
    if (pointed_at := _tests_at(cited)) and all(tests.statuses[test] != "passed" for test in pointed_at):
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
    """Evidence that cites nothing but the places of tests is worth no more than those tests."""
    are_tests = all(citation.tests for citation in cited)
    return list(dict.fromkeys(test for citation in cited for test in citation.tests)) if are_tests else []


def _exists(citation: Citation, lengths: Mapping[str, int]) -> bool:
    return any(all(1 <= line <= lengths[path] for line in citation.lines) for path in citation.paths)


def _tests_named(evidence: str, by_name: Mapping[str, list[str]]) -> list[str]:
    """The tests that the text names: by id, by an id's ending, or by a name that cannot be plain prose."""
    named = []
    for name, namesakes in by_name.items():
        if not name or name not in evidence:
            continue
        rows = [test for test in namesakes if "[" in test and test[test.rfind(name) :] in evidence]
        candidates = rows or namesakes
        if exact := [test for test in candidates if _names_id(evidence, _without_row(test))]:
            named += exact
        elif _NOT_PROSE.fullmatch(name) and _names(evidence, name):
            in_file = [test for test in candidates if _names(evidence, _file_name(test))]
            named += in_file or candidates
    return named


def _without_row(test: str) -> str:
    file, separator, name = test.partition("::")
    return f"{file}{separator}{name.partition('[')[0]}"


def _file_name(test: str) -> str:
    return test.partition("::")[0].rpartition("/")[2]


def _names_id(text: str, test: str) -> bool:
    """With as much of the file's path as the text gives."""
    file, separator, name = test.partition("::")
    if not separator:
        return text.strip(" `.") == test
    ending = rf"(?<![\w./-])([\w./-]*{re.escape(_file_name(test))})::{re.escape(name)}(?!\w)"
    written = (path.removeprefix("./") for path in re.findall(ending, text))
    return _names(text, test) or any(f"/{file}".endswith(f"/{path}") for path in written)


def _unproven_tests(evidence: str, tests: Mapping[str, TestStatus]) -> list[str]:
    passed = [test for test, status in tests.items() if status == "passed"]
    not_passed = [test for test, status in tests.items() if status != "passed" and _names(evidence, test)]
    cited = [found for found in _TEST_ID.findall(evidence) if re.search("test|spec", found, re.IGNORECASE)]
    unknown = [found for found in cited if not any(_names(test, found.removeprefix("./")) for test in passed)]
    return list(dict.fromkeys(not_passed + unknown))


def _names(text: str, name: str) -> bool:
    return name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) is not None
