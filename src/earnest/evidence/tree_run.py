"""Runs checks in one tree. A failure is run again before it counts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from earnest.config.schema import Check
from earnest.core.errors import EarnestError
from earnest.core.evidence_rule.facts import Seen
from earnest.core.record import Record
from earnest.evidence.checkout import Snapshot
from earnest.evidence.pool import Pool
from earnest.evidence.runners import Outcome, run_check

_NOT_INSTALLED = re.compile(r"No module named|Cannot find (module|package)|no required module provides")


class Task(Record, frozen=True):
    check: Check
    files: tuple[str, ...] | None = None
    """The test files that matter. None: all."""


class CheckRun(Record, frozen=True):
    task: Task
    outcome: Outcome
    log: str
    flaky: tuple[str, ...] = ()

    @property
    def trouble(self) -> str:
        """Why this run gave no whole answer, and what to do about it."""
        check, outcome = self.task.check, self.outcome
        if outcome.timed_out:
            return (
                f"`{check.run}` timed out after {check.timeout} s. "
                "Look for a test that hangs, or raise the check's `timeout`."
            )
        if outcome.missing:
            return (
                f"`{check.run}` needs {outcome.missing}, which is missing. Install it, or do so in `setup`."
            )
        if not outcome.complete:
            return f"The test report of `{check.run}` is incomplete: {outcome.problem.rstrip('.')}."
        return ""

    @property
    def may_be_the_machine(self) -> bool:
        """Whether mending the machine could change the result."""
        not_installed = any(map(_NOT_INSTALLED.search, self.outcome.broken.values()))
        nothing_ran = not_installed and not self.outcome.tests and self.task.files is None
        return bool(self.trouble or self.outcome.outside or nothing_ran)

    @property
    def seen(self) -> Seen:
        return Seen(
            self.outcome, self.trouble, self.flaky, self.task.files if self.outcome.narrowed else None
        )


class TreeRun(Record, frozen=True):
    checks: dict[str, CheckRun] = {}
    setup_failure: str = ""
    missing_submodules: tuple[str, ...] = ()

    @property
    def lasting(self) -> bool:
        """Whether it follows from the tree and the rules alone, and so may be remembered."""
        doubtful = any(run.may_be_the_machine for run in self.checks.values())
        return not (self.setup_failure or self.missing_submodules or doubtful)

    def seen(self, name: str) -> Seen | None:
        return self.checks[name].seen if name in self.checks else None


@dataclass(frozen=True)
class TreeRunner:
    pool: Pool
    snapshot: Snapshot
    tasks: Sequence[Task]
    logs: Path

    async def run(self, known: Mapping[str, CheckRun]) -> TreeRun:
        """What is red in `known` as well is not run again."""
        first, wavering = await self._attempt("1", known)
        if not wavering:
            return first
        # A pass on the second go may come from what the first left behind, or from running alone.
        clean, _ = await self._attempt("2", None)
        settled = {
            name: _settled(first.checks[name], clean.checks[name]) for name in wavering & {*clean.checks}
        }
        return replace(first, checks=first.checks | settled)

    async def _attempt(self, label: str, known: Mapping[str, CheckRun] | None) -> tuple[TreeRun, set[str]]:
        """Also gives the checks in which a failure did not repeat. With no `known`, none is repeated."""
        runs: dict[str, CheckRun] = {}
        wavering: set[str] = set()
        try:
            async with self.pool.tree(self.snapshot, self.logs / f"setup-{label}.log") as tree:
                for number, task in enumerate(self.tasks, 1):
                    name = task.check.name
                    runs[name] = await self._run(task, tree.path, self.logs / f"{number}-{label}")
                    if known is not None and await self._wavers(runs[name], known.get(name), tree.path):
                        wavering.add(name)
        except EarnestError as error:
            if error.kind != "setup":
                raise
            return TreeRun(setup_failure=str(error)), set()
        return TreeRun(runs, missing_submodules=tree.missing_submodules), wavering

    async def _run(self, task: Task, tree: Path, scratch: Path) -> CheckRun:
        outcome = await run_check(task.check, tree, self.pool.launcher, scratch, task.files)
        return CheckRun(task, outcome, str(scratch / "output.log"))

    async def _wavers(self, run: CheckRun, known: CheckRun | None, tree: Path) -> bool:
        outcome = run.outcome
        already = set(known.outcome.with_status("failed")) if known else set()
        failed = [test for test in outcome.with_status("failed") if test not in already]
        suspects = [test for test in failed if outcome.tests[test].how != "build"]
        newly_red = not outcome.explained and not outcome.narrowed and (not known or known.outcome.explained)
        if run.trouble or outcome.outside or not (suspects or newly_red):
            return False
        files = {outcome.tests[test].file for test in suspects}
        task = replace(run.task, files=tuple(sorted(files))) if files and all(files) else run.task
        again = (await self._run(task, tree, Path(f"{Path(run.log).parent}-again"))).outcome
        return (
            again.exit_code == 0 if newly_red else not set(suspects).isdisjoint(again.with_status("passed"))
        )


def _settled(first: CheckRun, second: CheckRun) -> CheckRun:
    """Of two runs in clean trees, what failed in both counts, and what failed in one is flaky."""
    if second.trouble:
        return first
    one, other = first.outcome, second.outcome
    if not one.explained:
        return replace(second, flaky=(first.task.check.name,)) if other.exit_code == 0 else first
    recovered = set(one.with_status("failed")) & set(other.with_status("passed"))
    stumbled = set(one.with_status("passed")) & set(other.with_status("failed"))
    standing = (set(one.with_status("failed")) - recovered) | stumbled
    outcome = replace(other, tests=other.tests | {test: one.tests[test] for test in sorted(standing)})
    if stumbled and not outcome.with_status("failed") and not outcome.broken:
        outcome = replace(outcome, exit_code=0)
    return replace(second, outcome=outcome, flaky=tuple(sorted(recovered | stumbled)))
