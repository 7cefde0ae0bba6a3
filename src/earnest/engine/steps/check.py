"""Runs the checks, through the same verifier as `earnest verify`."""

import time
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from earnest.core.events import Checked, Surveyed
from earnest.core.evidence import CHANGED_TEST, Evidence
from earnest.core.steps import Check
from earnest.engine.steps.context import Turn
from earnest.git.merge import combine, merge_trees


async def survey(turn: Turn) -> Surveyed:
    return Surveyed(await (await turn.base()).verifier.baseline(turn.state.at.base))


async def check(turn: Turn, step: Check) -> Checked:
    base, at, started = await turn.base(), turn.state.at, time.monotonic()
    verifier = base.new_verifier(fresh=True) if step.afresh else base.verifier
    evidence = await verifier.verify(at.base, at.head)
    if (written_first := turn.state.progress.tests_first) and evidence.verdict != "failed":
        evidence = await _with_changes_to(written_first, evidence, turn, verifier.verify)
    return Checked(evidence, round(time.monotonic() - started, 3), step.tests_first)


async def _with_changes_to(
    written_first: Evidence, evidence: Evidence, turn: Turn, verify: Callable[[str, str], Awaitable[Evidence]]
) -> Evidence:
    """Tests that were written from the criteria are held to the same rule as old tests."""
    git, tests = turn.engine.repository.git, written_first.head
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
