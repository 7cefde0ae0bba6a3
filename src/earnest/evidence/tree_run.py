"""Runs checks in one tree. A failure counts only if it repeats while no other check is running."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from earnest.config.schema import Check
from earnest.core.record import Record
from earnest.errors import EarnestError
from earnest.evidence.check_tree import CheckTree, open_check_tree
from earnest.evidence.coverage.changed_lines import RunCoverage
from earnest.evidence.coverage.events import Watched
from earnest.evidence.rule.check_outcome import CheckOutcome
from earnest.evidence.runners.focus import Focus
from earnest.evidence.tree_pool import TreePool
from earnest.git.standalone import Snapshot

_NOT_INSTALLED = re.compile(r"No module named|Cannot find (module|package)|no required module provides")
_DISTURBED = "A check failed while coverage was measured, and passed without it."


class Task(Record, frozen=True):
    """A check to run, perhaps on some test files only."""

    check: Check
    files: tuple[str, ...] | None = None
    """The test files that matter. None: all."""
    focus: Focus | None = None
    """The tests in those files that matter."""


class TreeRun(Record, frozen=True):
    """The outcomes of the checks in one tree."""

    checks: dict[str, CheckOutcome] = {}
    setup_failure: str = ""
    missing_submodules: tuple[str, ...] = ()
    watched: dict[str, tuple[int, ...]] = {}
    """The lines whose coverage was asked for."""

    def answers(self, watched: Watched) -> bool:
        return all(set(lines) <= set(self.watched.get(path, ())) for path, lines in watched.items())

    @property
    def cacheable(self) -> bool:
        """Whether the result depends only on the tree and the checks, not on this machine's state."""
        doubtful = any(map(_may_be_the_machine, self.checks.values()))
        return not (self.setup_failure or self.missing_submodules or doubtful)


@dataclass(frozen=True)
class TreeRunner:
    """Runs checks in one tree, and retries failures to tell flaky tests."""

    pool: TreePool
    snapshot: Snapshot
    tasks: Sequence[Task]
    logs: Path
    watched: Watched = field(default_factory=dict)

    async def run(self, known: Mapping[str, CheckOutcome]) -> TreeRun:
        """Runs the tasks, and retries each failure that is not in `known` too."""
        first, passed_on_rerun = await self._attempt("1", known, self.watched)
        first = replace(first, watched={path: tuple(lines) for path, lines in self.watched.items()})
        if not passed_on_rerun:
            return first
        # A pass on the rerun may be due to the first run's leftovers or to running alone, so use a clean
        # tree.
        clean, _ = await self._attempt("2", None, self.watched)
        settled = {
            name: _merge_reruns(name, first.checks[name], clean.checks[name])
            for name in passed_on_rerun & clean.checks.keys()
        }
        # The rerun that passed measured no coverage, so measuring may be what causes the failure.
        if suspects := [name for name, seen in settled.items() if _is_instrumented(seen) and not seen.green]:
            plain, _ = await self._attempt("3", None, {})
            gaps = RunCoverage(gaps=dict.fromkeys(self.watched, _DISTURBED))
            for name in suspects:
                if name in plain.checks and _faults(plain.checks[name]) < _faults(settled[name]):
                    settled[name] = replace(plain.checks[name], coverage=gaps)
        return replace(first, checks=first.checks | settled)

    async def _attempt(
        self, label: str, known: Mapping[str, CheckOutcome] | None, watched: Watched
    ) -> tuple[TreeRun, set[str]]:
        """Runs the tasks in a clean tree. Returns the run, and the checks whose failure passed on a rerun.

        With `known` None, each check runs alone and is not rerun.
        """
        runs: dict[str, CheckOutcome] = {}
        passed_on_rerun: set[str] = set()
        try:
            async with open_check_tree(self.pool, self.snapshot, self.logs / f"setup-{label}.log") as tree:
                for number, task in enumerate(self.tasks, 1):
                    name, scratch = task.check.name, self.logs / f"{number}-{label}"
                    runs[name] = await tree.run(
                        task.check, scratch, task.files, task.focus, watched, alone=known is None
                    )
                    if known is not None and await self._passes_on_rerun(
                        task, tree, runs[name], known.get(name)
                    ):
                        passed_on_rerun.add(name)
        except EarnestError as error:
            if error.kind != "setup":
                raise
            return TreeRun(setup_failure=str(error)), set()
        return TreeRun(runs, missing_submodules=tree.missing_submodules), passed_on_rerun

    async def _passes_on_rerun(
        self, task: Task, tree: CheckTree, first: CheckOutcome, known: CheckOutcome | None
    ) -> bool:
        scratch = Path(f"{Path(first.log).parent}-again")
        if _is_instrumented(first) and (unloaded := _unloaded(first, known, task.check)) is not None:
            only = None if first.trouble or "." in unloaded else tuple(unloaded)
            again = await tree.run(task.check, scratch, only, alone=True)
            if not again.trouble and _unloaded(again, known, task.check) is None:
                return True
        failed = {test for test in first.with_status("failed") if first.tests[test].how != "build"}
        suspects = failed - set(known.with_status("failed")) if known else failed
        newly_red = not first.explained and first.files is None and (not known or known.explained)
        if first.trouble or first.outside or not (suspects or newly_red):
            return False
        files = {first.tests[test].file for test in suspects}
        only = tuple(sorted(files)) if files and all(files) else task.files
        again = await tree.run(task.check, scratch, only, task.focus, alone=True)
        return again.exit_code == 0 if newly_red else not suspects.isdisjoint(again.with_status("passed"))


def _is_instrumented(outcome: CheckOutcome) -> bool:
    return outcome.coverage is not None and outcome.coverage.instrumented


def _unloaded(outcome: CheckOutcome, known: CheckOutcome | None, check: Check) -> list[str] | None:
    """The files that newly fail to load. Empty if the run broke off early, and None if neither happened."""
    files = sorted(outcome.broken.keys() - (known.broken if known else {}).keys())
    return files if files or (outcome.trouble and outcome.seconds < check.timeout) else None


def _faults(outcome: CheckOutcome) -> tuple[bool, int, bool]:
    return bool(outcome.trouble), len(outcome.broken) + len(outcome.with_status("failed")), not outcome.green


def _merge_reruns(name: str, first: CheckOutcome, second: CheckOutcome) -> CheckOutcome:
    """Of two runs in clean trees, what failed in both counts, and what failed in one is flaky."""
    if second.trouble:
        return first
    if not first.explained:
        return replace(second, flaky=(name,)) if second.exit_code == 0 else first
    recovered = set(first.with_status("failed")) & set(second.with_status("passed"))
    stumbled = set(first.with_status("passed")) & set(second.with_status("failed"))
    standing = (set(first.with_status("failed")) - recovered) | stumbled
    tests = second.tests | {test: first.tests[test] for test in sorted(standing)}
    outcome = replace(second, tests=tests, flaky=tuple(sorted(recovered | stumbled)))
    if stumbled and not outcome.with_status("failed") and not outcome.broken:
        return replace(outcome, exit_code=0)
    return outcome


def _may_be_the_machine(outcome: CheckOutcome) -> bool:
    """Whether the failure may be this machine's fault, such as a missing program or package."""
    not_installed = any(map(_NOT_INSTALLED.search, outcome.broken.values()))
    nothing_ran = not_installed and not outcome.tests and outcome.files is None
    return bool(outcome.trouble or outcome.outside or nothing_ran)
