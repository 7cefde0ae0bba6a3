"""Puts one project's tests and linters together as a plan."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Literal

from msgspec.structs import replace

from earnest.config.detect import Part
from earnest.config.detect.folder import Folder
from earnest.config.detect.installs import python_setup
from earnest.config.detect.plan import NotRun, Plan
from earnest.config.detect.python import PIP_INSTALL
from earnest.config.detect.sources.linters import PRE_COMMIT, pre_commit_command
from earnest.config.detect.suites import Suite, in_folder
from earnest.config.detect.tools import selection_of
from earnest.config.schema import Check

_MOST_TESTS = 3
_MOST_LINTERS = 6


@dataclass(frozen=True)
class PlanBuilder:
    """Makes the plans of one project, each with the project's linters."""

    root: Folder
    folder: str
    in_ci: Sequence[Suite]
    """The tests that any job of CI has for this project."""
    linters: Sequence[Suite]
    taken: frozenset[str]
    """The names of other projects' checks."""
    with_hooks: bool

    def from_job(self, job: Sequence[Suite], part: Part | None) -> Plan:
        """The tests of one job, and those of CI's other jobs that need nothing else installed."""
        setup = job[-1].setup
        tests = _distinct([*job, *(suite for suite in self.in_ci if suite.setup == setup)])
        if part and part.stack in ("go", "rust") and part.found.setup:
            setup = (in_folder(part.folder, part.found.setup), *setup)
        source = job[-1].setup_source or (part.source if part else job[0].step.source)
        plan = Plan(" && ".join(setup), setup_source=source)
        # Where CI splits its tests across jobs, the stack's default command runs them all.
        is_split = len(tests) > _MOST_TESTS or all(suite.is_narrow for suite in tests)
        tests = tests[: 1 if part and is_split else _MOST_TESTS]
        for suite in tests:
            check = Check(suite.purpose.name, suite.run, suite.step.dir)
            plan = self._add(plan, check, suite.step.source, "further" if plan.checks else "main")
        if part and is_split:
            for check in part.tests:
                plan = self._add(plan, part.from_root(check), part.source, "further")
        return self._with_linters(plan, tests)

    def conventional(self, part: Part) -> Plan:
        """The plan with the stack's default commands."""
        setup = part.found.setup
        plan = Plan(in_folder(part.folder, setup) if setup else "", setup_source=part.source)
        for check in part.tests or part.found.checks:
            plan = self._add(plan, part.from_root(check), part.source, "main")
        return self._with_linters(plan, [])

    def _with_linters(self, plan: Plan, tests: Sequence[Suite]) -> Plan:
        taken = {suite.identity for suite in tests} | {(c.dir, selection_of(c.run)) for c in plan.checks}
        others = [suite for suite in _distinct(self.in_ci) if suite.identity not in taken]
        not_run = [_not_run(suite, "Earnest runs the tests with another command.") for suite in others]
        linters = [suite for suite in self.linters if not suite.refusal and suite.identity not in taken]
        for linter in linters[:_MOST_LINTERS]:
            check = Check(linter.purpose.name, self._with_its_installs(linter, plan.setup), linter.step.dir)
            plan = self._add(plan, check, linter.step.source, "linter")
        not_run += [_not_run(s, f"Only {_MOST_LINTERS} linters are taken.") for s in linters[_MOST_LINTERS:]]
        if self.with_hooks and self.root.has(PRE_COMMIT):  # Last, since its hooks may rewrite files.
            command, skipped = pre_commit_command(self.root)
            if self.folder == "." and _has_virtualenv(plan.setup):
                install = python_setup([f"{PIP_INSTALL} pre-commit"], plan.setup)
                command = " && ".join([*install, ". .venv/bin/activate", command])
            plan = self._add(plan, Check("pre-commit", command), PRE_COMMIT, "linter")
            not_run += [NotRun(f"the hook {hook}", PRE_COMMIT, f"It {why}.") for hook, why in skipped.items()]
        return replace(plan, not_run=tuple(not_run))

    def _with_its_installs(self, linter: Suite, setup: str) -> str:
        """The linter's command with its own installs, so that their failure cannot stop the tests."""
        shared = setup.replace(")", " && ") if linter.step.dir == self.folder else ""
        if linter.python:
            wanted = [
                re.sub(r"(?<!-q) -e \.$", "", one) if " -e " in shared else one for one in linter.python
            ]
            return " && ".join([*python_setup(wanted, shared), linter.run])
        if linter.python is not None and _has_virtualenv(shared):
            return linter.run
        missing = [part for part in linter.setup if part.partition(" --")[0].rstrip(")") not in setup]
        return " && ".join([*(in_folder(".", part, linter.step.dir) for part in missing), linter.run])

    def _add(self, plan: Plan, check: Check, source: str, role: Literal["main", "further", "linter"]) -> Plan:
        usual = check.name if check.dir == "." else f"{check.dir}-{check.name}"
        names = chain([usual], (f"{usual}-{number}" for number in count(2)))
        name = next(name for name in names if name not in self.taken and name not in plan.sources)
        return replace(
            plan,
            checks=(*plan.checks, replace(check, name=name)),
            sources=plan.sources | {name: source},
            optional=plan.optional if role == "main" else (*plan.optional, name),
            linters=(*plan.linters, name) if role == "linter" else plan.linters,
        )


def _distinct(suites: Iterable[Suite]) -> list[Suite]:
    first: dict[object, Suite] = {}
    for suite in suites:
        first.setdefault(suite.identity, suite)
    return list(first.values())


def _has_virtualenv(setup: str) -> bool:
    return ".venv" in setup or "uv sync" in setup


def _not_run(suite: Suite, reason: str) -> NotRun:
    return NotRun(suite.step.command, suite.step.source, reason)
