"""Runs the old tests on the new code and the new tests on the old code, skipping unaffected tests."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from earnest.evidence.check_runner import NOT_RUN
from earnest.evidence.collectors.collection import Collection
from earnest.evidence.rule.check_outcome import CheckOutcome
from earnest.evidence.test_focus import failed_alone, focus_for, is_whole, with_the_rest
from earnest.evidence.test_selection import files_with_tests, mixed_tasks, shared_files
from earnest.evidence.tree_run import Task, TreeRun


async def run_mixed_trees(found: Collection) -> None:
    change, on_base, on_head = found.change, found.on_base, found.on_head
    if not (change.test_side and on_head.checks and on_base.checks) or found.has_failed:
        return
    if not change.touches_source:
        found.old_tests, found.new_tests = on_base, on_head
        return
    checks, test_files = found.deciding_tests, files_with_tests(on_base, on_head)
    separate = test_files - await shared_files(found.repository.git, change, test_files)
    old, new = _MixedTree(found, old=True), _MixedTree(found, old=False)
    tasks = mixed_tasks(checks, change, on_base, on_head, separate)
    found.old_tests = await old.run_what_matters(tasks)
    # A partial run may fail only because tests were left out, so run them all to find out.
    if any(
        seen.files is not None and seen.has_unexplained_failure for seen in found.old_tests.checks.values()
    ):
        found.old_tests = await old.run([Task(task.check) for task in tasks])
    found.new_tests = await new.run_what_matters(mixed_tasks(checks, change, on_head, on_base, separate))


@dataclass(frozen=True)
class _MixedTree:
    """One side's tests with the other side's source."""

    found: Collection
    old: bool
    """True for the tree with the base's tests."""

    async def run(self, tasks: Sequence[Task]) -> TreeRun:
        found, git = self.found, self.found.repository.git
        if not tasks:
            return NOT_RUN
        if self.old:
            tree = await found.change.with_old_tests(git)
            return await found.runs.run("the old tests on the new code", tree, tasks)
        tree = await found.change.with_new_tests(git)
        return await found.runs.run("the new tests on the old code", tree, tasks, found.on_base)

    async def run_what_matters(self, tasks: Sequence[Task]) -> TreeRun:
        """Runs single tests where that gives the same result as their whole files, and else the files."""
        focused = [task for task in map(self._focused, tasks) if not task.focus or task.focus.tests]
        run = await self.run(focused)
        outcomes = dict(run.checks)
        for task in focused if run.checks else ():
            if task.focus:
                seen = run.checks[task.check.name]
                if not is_whole(task.focus, seen) or await self._needs_neighbours(task, seen):
                    return await self.run(tasks)
                outcomes[task.check.name] = with_the_rest(task.focus, seen, *self._sides(task))
        return replace(run, checks=outcomes)

    def _sides(self, task: Task) -> tuple[CheckOutcome, CheckOutcome]:
        """The check's outcome on the commit that gives this tree its tests, then on that of its source."""
        base, head = (run.checks[task.check.name] for run in (self.found.on_base, self.found.on_head))
        return (base, head) if self.old else (head, base)

    def _focused(self, task: Task) -> Task:
        edits = self.found.change.test_side
        focus = focus_for(task.files, edits, *self._sides(task), old=self.old) if task.files else None
        return Task(task.check, focus.files, focus) if focus else task

    async def _needs_neighbours(self, task: Task, seen: CheckOutcome) -> bool:
        """Whether a test that failed here also fails on its own source when it runs alone."""
        if not (failed := failed_alone(seen, self._sides(task)[0])):
            return False
        change = self.found.change
        alone = await self.found.runs.run(
            "those tests alone", change.base if self.old else change.head, [task]
        )
        outcome = alone.checks.get(task.check.name)
        return outcome is None or any(outcome.status(test) != "passed" for test in failed)
