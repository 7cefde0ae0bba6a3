"""Runs the checks, through the same verifier as `earnest verify`."""

import time
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from earnest.core.events import BaselineRan, Checked
from earnest.core.evidence import CHANGED_TEST, Evidence
from earnest.core.steps import Check
from earnest.engine.steps.context import StepContext
from earnest.git.merge import combine, merge_trees


async def run_baseline(context: StepContext) -> BaselineRan:
    return BaselineRan(await (await context.base()).verifier.baseline(context.state.at.base))


async def check(context: StepContext, step: Check) -> Checked:
    base, at, started = await context.base(), context.state.at, time.monotonic()
    verifier = base.new_verifier(fresh=True) if step.afresh else base.verifier
    evidence = await verifier.verify(at.base, at.head)
    if (written_first := context.state.progress.tests_first) and evidence.verdict != "failed":
        evidence = await _with_changes_to(written_first, evidence, context, verifier.verify)
    return Checked(evidence, round(time.monotonic() - started, 3), step.tests_first)


async def _with_changes_to(
    written_first: Evidence,
    evidence: Evidence,
    context: StepContext,
    verify: Callable[[str, str], Awaitable[Evidence]],
) -> Evidence:
    """Tests that were written from the criteria are held to the same rule as old tests."""
    git, tests = context.run.repository.git, written_first.head
    if written_first.base != evidence.base and not (await merge_trees(git, evidence.base, tests)).conflicts:
        tests = await combine(git, [evidence.base, tests])
    known = {change.subject for change in evidence.of_kind(CHANGED_TEST)}
    since_tests = await verify(tests, evidence.head)
    changes = tuple(change for change in since_tests.of_kind(CHANGED_TEST) if change.subject not in known)
    return (
        replace(evidence, verdict="needs_review", findings=changes + evidence.findings)
        if changes
        else evidence
    )
