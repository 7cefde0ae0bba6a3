"""Runs the checks, through the same verifier as `earnest verify`."""

import time

from msgspec.structs import replace

from earnest.core import challenge_rules
from earnest.core.events import BaselineRan, ChallengesRan, Checked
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
    evidence = await base.reproducible(evidence.with_lost_tests_raised())
    return Checked(evidence, round(time.monotonic() - started, 3), step.tests_first)


async def run_challenges(context: StepContext) -> ChallengesRan:
    verifier, at = (await context.base()).verifier, context.state.at
    results = []
    for history in challenge_rules.due(context.state):
        challenge = history.challenge
        result = await verifier.challenge(at.base, at.head, challenge)
        # Code cannot have been fitted to a test that its author has not seen.
        if history.shown_to_coder and result.outcome == "passed":
            fitted = await verifier.special_cased(at.base, at.head, {challenge.path: challenge.content})
            result = replace(result, fitted=tuple(fitted))
        results.append(result)
    return ChallengesRan(tuple(results))
