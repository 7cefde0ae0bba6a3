"""Runs the checks on the base, on the change, and on the two trees that mix them."""

from collections.abc import Iterator, Sequence

from earnest.core import evidence as kinds
from earnest.core.evidence import Observation
from earnest.evidence.check_run import Task, TreeRun
from earnest.evidence.collectors.collection import Collection
from earnest.evidence.collectors.coverage import watched_lines
from earnest.evidence.rule.inputs import CheckFacts
from earnest.evidence.test_selection import files_with_tests, mixed_tasks, shared_files


async def run_base_and_head(found: Collection) -> None:
    found.on_base = await found.runs.all_checks("the base", found.change.base)
    watched = watched_lines(found.files)
    found.on_head = await found.runs.all_checks("the change", found.change.head, found.on_base, watched)


async def run_mixed_trees(found: Collection) -> None:
    """Runs the old tests on the new code, and the new tests on the old code."""
    change, on_base, on_head = found.change, found.on_base, found.on_head
    if not (change.test_side and on_head.checks and on_base.checks) or found.has_failed:
        return
    if not change.touches_source:
        found.old_tests, found.new_tests = on_base, on_head
        return
    git, checks = found.repository.git, found.deciding_tests
    test_files = files_with_tests(on_base, on_head)
    separate = test_files - await shared_files(git, change, test_files)
    if tasks := mixed_tasks(checks, change, on_base, on_head, separate):
        what, tree = "the old tests on the new code", await change.with_old_tests(git)
        found.old_tests = await found.runs.run(what, tree, tasks)
        # Only a whole run tells whether leaving tests out is what made it red.
        if any(seen.files is not None and seen.oddly_red for seen in found.old_tests.checks.values()):
            found.old_tests = await found.runs.run(what, tree, [Task(task.check) for task in tasks])
    if tasks := mixed_tasks(checks, change, on_head, on_base, separate):
        what, tree = "the new tests on the old code", await change.with_new_tests(git)
        found.new_tests = await found.runs.run(what, tree, tasks, on_base)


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
    """A type check may refuse the new tests on the old code, or Cargo those of a crate that it lacks."""
    for check in facts:
        seen = check.new_tests
        if check.head.runner and seen and seen.exit_code and not (seen.tests or seen.broken or seen.trouble):
            detail = f"With the new tests on the old code it exits {seen.exit_code} before any test runs."
            if not seen.runner:
                detail += " To see which tests notice the change, make the runner a check of its own."
            yield Observation(kinds.UNCHECKED, "note", check.name, detail)
