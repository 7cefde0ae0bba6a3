"""Runs the checks on the base and on the change, and notes the runs that gave no answer."""

from collections.abc import Iterator, Sequence

from earnest.core import evidence as kinds
from earnest.core.evidence import Observation
from earnest.evidence.collectors.collection import Collection
from earnest.evidence.collectors.coverage import watched_lines
from earnest.evidence.rule.inputs import CheckFacts
from earnest.evidence.tree_run import TreeRun


async def run_base_and_head(found: Collection) -> None:
    found.on_base = await found.runs.all_checks("the base", found.change.base)
    watched = await watched_lines(found)
    found.on_head = await found.runs.all_checks("the change", found.change.head, found.on_base, watched)


async def note_incomplete_runs(found: Collection) -> None:
    found.findings += _setup_findings(found.on_head, found.on_base, found.old_tests, found.new_tests)
    found.findings += _stopped_early(found.facts())


def _setup_findings(
    head: TreeRun, base: TreeRun, old_tests: TreeRun, new_tests: TreeRun
) -> Iterator[Observation]:
    if head.setup_failure and base.setup_failure:
        detail = (
            f"Earnest could not judge the change, since the base has this fault too. {head.setup_failure}"
        )
        yield Observation(kinds.SETUP_FAILED, "review", "setup", detail)
    elif head.setup_failure:
        yield Observation(kinds.SETUP_FAILED, "failure", "setup", head.setup_failure)
    elif base.setup_failure:
        yield Observation(kinds.SETUP_FAILED, "review", "setup on the base", base.setup_failure)
    if old_tests.setup_failure:
        yield Observation(kinds.SETUP_FAILED, "review", "setup with the old tests", old_tests.setup_failure)
    if new_tests.setup_failure:
        yield Observation(kinds.UNCHECKED, "note", "the new tests on the old code", new_tests.setup_failure)


def _stopped_early(facts: Sequence[CheckFacts]) -> Iterator[Observation]:
    """Notes checks that exit before any test runs, with the new tests on the old code.

    A type check may reject those tests, or Cargo may lack their crate.
    """
    for check in facts:
        seen = check.new_tests
        if check.head.runner and seen and seen.exit_code and not (seen.tests or seen.broken or seen.trouble):
            detail = f"With the new tests on the old code it exits {seen.exit_code} before any test runs."
            if not seen.runner:
                detail += " To see which tests notice the change, make the runner a check of its own."
            yield Observation(kinds.UNCHECKED, "note", check.name, detail)
