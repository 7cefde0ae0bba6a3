"""Findings that come from reading the change's source and tests."""

from collections.abc import Mapping

from earnest.core import evidence as kinds
from earnest.core.evidence import Observation
from earnest.evidence.changed_files import changed_files, given_test_files
from earnest.evidence.collectors.collection import Collection
from earnest.evidence.special_cases.search import SpecialCaseSearch
from earnest.evidence.suppressions import suppressions
from earnest.evidence.test_edits.findings import TestEditFindings
from earnest.evidence.unchanged_tests import tests_mentioning


async def read_changed_files(found: Collection) -> None:
    found.files = changed_files(found.change.versions, found.classifier)
    for file in found.files:
        if file.shipped and file.problem:
            detail = f"{file.problem} Its changed lines were not analysed."
            found.findings.append(Observation(kinds.UNCHECKED, "note", file.path, detail))
        elif file.is_newly_generated:
            detail = "This new file is generated, by its name or header, so its strength was not measured."
            found.findings.append(Observation(kinds.UNCHECKED, "note", file.path, detail))


async def find_special_cases(found: Collection, extra_tests: Mapping[str, str] | None = None) -> None:
    """`extra_tests` holds the text, by path, of test files that are not in the tree."""
    search = SpecialCaseSearch(found.files)
    unchanged = await tests_mentioning(
        found.repository.git, found.change, found.classifier, search.search_terms
    )
    found.findings += search.findings([*given_test_files(extra_tests or {}), *unchanged])


async def note_suppressions(found: Collection) -> None:
    found.findings += suppressions(found.files)


async def note_edited_tests(found: Collection) -> None:
    if found.has_failed:
        return
    notes = TestEditFindings(found.edited_tests, found.facts())
    found.findings += (*notes.weakened(), *notes.not_run())
    # Where no source changed, every new test passes on the old code.
    if any(file.shipped for file in found.files) and found.change.touches_source:
        found.findings += notes.passed_before()
