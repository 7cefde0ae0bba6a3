"""Runs the checks, through the same verifier as `earnest verify`."""

import time

from earnest.core.events import BaselineRan, Checked
from earnest.core.steps import Check
from earnest.engine.steps.context import StepContext


async def run_baseline(context: StepContext) -> BaselineRan:
    verifier, base = (await context.base()).verifier, context.state.at.base
    await verifier.require_usable(base)
    return BaselineRan(await verifier.baseline(base))


async def check(context: StepContext, step: Check) -> Checked:
    base, at, started = await context.base(), context.state.at, time.monotonic()
    verifier = base.new_verifier(fresh=True) if step.afresh else base.verifier
    evidence = await verifier.verify(at.base, at.head, also_against=context.state.progress.tests_first)
    return Checked(await base.reproducible(evidence), round(time.monotonic() - started, 3), step.tests_first)
