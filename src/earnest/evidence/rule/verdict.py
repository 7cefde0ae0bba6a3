"""Gathers the findings on each check into one record of bounded size, with the verdict."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from msgspec.structs import replace

from earnest.core import evidence as kinds
from earnest.core.evidence import WORST_FIRST, CheckResult, Evidence, EvidenceVerdict, Observation
from earnest.evidence.rule.failures import head_findings
from earnest.evidence.rule.fixed_tests import fixed_tests, lacking_a_dependency
from earnest.evidence.rule.inputs import CheckFacts
from earnest.evidence.rule.old_tests import old_test_findings
from earnest.text.phrases import shortened

_MOST_FIXED = 100
_MOST_NOTES_OF_A_KIND = 20
_MOST_OF_A_KIND = 200
_MOST_IN_FULL = 20
_SHORT_DETAIL = 160
_LONGEST_TEXT = 2000
_MAY_HAVE_STEPS = re.compile(r"&&|\b(make|just|npm|pnpm|yarn|bun|tox|nox|sh|bash)\b")


def has_failed(checks: Iterable[CheckFacts], about_the_change: Iterable[Observation]) -> bool:
    """Whether the verdict is `failed` whatever the mixed trees would show."""
    findings = chain(about_the_change, *map(head_findings, checks))
    return any(finding.severity == "failure" for finding in findings)


def judge(
    base: str,
    head: str,
    checks: Sequence[CheckFacts],
    results: Sequence[CheckResult],
    about_the_change: Sequence[Observation],
) -> Evidence:
    """Builds the evidence. `about_the_change` has the findings of no single check, such as failed setup."""
    findings = list(about_the_change)
    fixed: dict[str, str] = {}
    failed = has_failed(checks, about_the_change)
    alone = not any(check.head.runner for check in checks)
    for check in checks:
        findings += head_findings(check)
        if not (failed or check.is_linter):
            findings += old_test_findings(check)
            fixed |= fixed_tests(check, alone)
        findings += _notes(check)
    # Moved tests come last, so that the size limit drops them before tests that were really removed.
    findings = sorted(dict.fromkeys(findings), key=lambda f: (WORST_FIRST.index(f.severity), f.only_moved))
    kept = list(_bounded(findings))
    omitted = Counter(finding.kind for finding in findings) - Counter(finding.kind for finding in kept)
    if len(fixed) > _MOST_FIXED:
        omitted["fixed_tests"] = len(fixed) - _MOST_FIXED
    shown = dict(list(fixed.items())[:_MOST_FIXED])
    verdict = _verdict(findings, bool(fixed))
    return Evidence(verdict, base, head, tuple(results), tuple(shown), tuple(kept), shown, dict(omitted))


def _verdict(findings: Iterable[Observation], any_fixed: bool) -> EvidenceVerdict:
    severities = {finding.severity for finding in findings}
    if "failure" in severities:
        return "failed"
    if "review" in severities:
        return "needs_review"
    return "confirmed" if any_fixed else "passed"


def _notes(check: CheckFacts) -> Iterator[Observation]:
    head = check.head
    for seen in (check.head, check.base, check.old_tests, check.new_tests):
        for test in seen.flaky if seen else ():
            yield Observation(kinds.FLAKY, "note", test, "It failed, then passed when it was run again.")
    if skipped := len(head.with_status("skipped")):
        before = f" ({len(check.base.with_status('skipped'))} before)" if check.base else ""
        yield Observation(kinds.SKIPPED_TESTS, "note", check.name, f"{skipped} skipped{before}.")
    for subject, gap in _gaps(check):
        yield Observation(kinds.UNCHECKED, "note", subject, gap)


def _gaps(check: CheckFacts) -> Iterator[tuple[str, str]]:
    head, new_tests = check.head, check.new_tests
    if head.runner is None and not (head.trouble or check.is_linter):
        yield check.name, "No results for single tests: judged by exit status."
    if head.runner and head.exit_code != 0 and head.explained and _MAY_HAVE_STEPS.search(check.command):
        yield check.name, "If the command has further steps, failing tests may have kept them from running."
    if new_tests and new_tests.trouble:
        yield check.name, f"With the new tests on the old code: {new_tests.trouble}"
    if new_tests and new_tests.outside:
        yield check.name, "With the new tests on the old code, code came from outside the tree."
    for test in head.with_status("passed"):
        if package := lacking_a_dependency(check, test):
            yield head.tests[test].file, f"Its tests need {package}, which the old code's setup lacks."
    for case in check.base.tests.values() if check.base else ():
        if case.file in check.changed_source and case.doctest:
            yield case.file, "Its doctests were run only in their new form."
        elif case.file in check.changed_source and not case.file.endswith(".rs"):
            yield case.file, "Its tests were run only in their new form. Add it to `test_paths`."


def _bounded(findings: Iterable[Observation]) -> Iterator[Observation]:
    counts: Counter[str] = Counter()
    for finding in findings:
        counts[finding.kind] += 1
        if counts[finding.kind] > (_MOST_NOTES_OF_A_KIND if finding.severity == "note" else _MOST_OF_A_KIND):
            continue
        if counts[finding.kind] > _MOST_IN_FULL:
            yield replace(finding, detail=finding.detail[:_SHORT_DETAIL], before="", after="")
        else:
            texts = (finding.detail, finding.before, finding.after)
            detail, before, after = (shortened(text, _LONGEST_TEXT) for text in texts)
            yield replace(finding, detail=detail, before=before, after=after)
