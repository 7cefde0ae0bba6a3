"""Breaks the changed lines that tests run, and notes those whose faults no test notices."""

from collections.abc import Iterator

from msgspec.structs import replace

from earnest.core import evidence as kinds
from earnest.core.evidence import Observation
from earnest.evidence.collectors.collection import Collection
from earnest.evidence.coverage.changed_lines import ChangeCoverage
from earnest.evidence.mutation.run import MutationPlan, MutationRun
from earnest.evidence.mutation.selection import in_order, mutants_of
from earnest.evidence.rule.fixed_tests import fixed_tests

_LEAST_DEFAULT_BUDGET = 20


async def run_mutants(found: Collection) -> None:
    if found.coverage is None or found.strength is None or found.has_failed:
        return
    plan = _plan(found, found.coverage)
    if not plan.mutants or (plan.budget == 0 and found.config.require != "noticed"):
        return
    run = await found.runs.mutants(plan) if plan.budget else MutationRun(not_reached=len(plan.mutants))
    gaps = list(_gaps(run, plan.budget))
    found.findings += [*_survivors(run, plan), *gaps]
    found.strength = replace(
        found.strength,
        mutants=run.noticed + len(run.survivors),
        noticed_mutants=run.noticed,
        complete=found.strength.complete and not gaps,
    )


def _plan(found: Collection, coverage: ChangeCoverage) -> MutationPlan:
    files = [file for file in found.files if file.path in coverage.lines]
    executed = {
        path: {line for line, tests in lines.items() if tests} for path, lines in coverage.lines.items()
    }
    budget = found.config.mutation_budget
    if budget is None:
        budget = max(sum(outcome.seconds for outcome in found.on_head.checks.values()), _LEAST_DEFAULT_BUDGET)
    return MutationPlan(
        snapshot=found.change.head,
        mutants=in_order(mutant for file in files for mutant in mutants_of(file, executed[file.path])),
        contents={file.path: file.after.content for file in files if file.after},
        coverage=coverage,
        checks=found.deciding_tests,
        on_head=found.on_head.checks,
        fixed_tests=frozenset(test for check in found.facts() for test in fixed_tests(check, alone=False)),
        budget=budget,
    )


def _survivors(run: MutationRun, plan: MutationPlan) -> Iterator[Observation]:
    for mutant in sorted(run.survivors, key=lambda mutant: mutant.replacement.fault):
        before, after = mutant.excerpts(plan.contents[mutant.path])
        yield Observation(
            kinds.UNNOTICED, "note", f"{mutant.path}:{mutant.line}", mutant.description, before, after
        )


def _gaps(run: MutationRun, budget: float) -> Iterator[Observation]:
    if run.setup_failure:
        yield Observation(kinds.UNCHECKED, "note", "mutants", run.setup_failure)
    if run.not_reached:
        detail = f"{run.not_reached} did not run within {round(budget, 1):g} s. Raise `mutation_budget`."
        yield Observation(kinds.UNCHECKED, "note", "mutants", detail)
    for path, why in run.unmeasured.items():
        yield Observation(kinds.UNCHECKED, "note", path, f"Not checked with mutants: {why}.")
