"""Performs one step and says what happened. Every runner comes through `perform`."""

import time
import traceback
from contextlib import suppress
from typing import assert_never

import anyio

from earnest.core import steps
from earnest.core.agent_results import Plan
from earnest.core.events import CommentsRead, Ended, Event, Failed, PhasesSelected, Waited
from earnest.core.failures import Failure
from earnest.core.phase_selection import select_phases
from earnest.engine.discussion import new_comment_events
from earnest.engine.steps import call, check, provision, publish, sync
from earnest.engine.steps.context import StepContext
from earnest.errors import EarnestError, first_cause
from earnest.system.files import write_atomically
from earnest.system.redaction import redact

__all__ = ["StepContext", "perform"]

_TICK = 15


async def perform(context: StepContext, step: steps.Step) -> Event:
    """Performs the step. A failure is returned as an event, so that it never stops other issues."""
    try:
        return await _leaving_no_scratch(context, step)
    except Exception as error:  # noqa: BLE001 (recorded as the step's failure)
        failure = _failure(context, first_cause(error))
        if isinstance(step, steps.Finish) and step.ending.state == "failed":
            return Ended(step.ending)  # Not even the report could be written; the first failure says more.
        return Failed(failure, step.phase if isinstance(step, steps.Call) else None)


async def _leaving_no_scratch(context: StepContext, step: steps.Step) -> Event:
    """Resets the worktree after a failure or Ctrl-C, so that a person's later edits are not discarded."""
    try:
        return await _dispatch(context, step)
    except BaseException:
        if context.state.branch.leftovers == "scratch" and isinstance(step, steps.Call | steps.Sync):
            # If the reset fails too, the next Provision tries again and reports the error.
            with anyio.CancelScope(shield=True), suppress(EarnestError, OSError):
                await context.reset_worktree(final=True)
        raise


async def _dispatch(context: StepContext, step: steps.Step) -> Event:
    match step:
        case steps.NameBranch():
            return await provision.name_branch(context)
        case steps.Provision():
            return await provision.provision(context, step)
        case steps.SelectPhases():
            return _select_phases(context)
        case steps.PostPlan():
            return await publish.post_plan(context)
        case steps.ReadComments():
            return await _read_comments(context)
        case steps.Call():
            return await call.call(context, step)
        case steps.RunBaseline() | steps.Check() | steps.RunChallenges():
            return await _run_checks(context, step)
        case steps.Sync():
            return await sync.sync(context, step)
        case steps.Wait():
            return await wait(step)
        case steps.Finish():
            return await publish.finish(context, step)
    assert_never(step)


async def _run_checks(
    context: StepContext, step: steps.RunBaseline | steps.Check | steps.RunChallenges
) -> Event:
    match step:
        case steps.RunBaseline():
            return await check.run_baseline(context)
        case steps.Check():
            return await check.check(context, step)
        case steps.RunChallenges():
            return await check.run_challenges(context)
    assert_never(step)


def _select_phases(context: StepContext) -> PhasesSelected:
    state = context.state
    chat = "\n".join(
        called.text for called in state.progress.done.values() if isinstance(called.result, Plan)
    )
    route = select_phases(state.job, state.plan, chat)
    unserved = [name for name in route.phases if not context.can_serve(state.job.phase(name))]
    said = (
        f"No executor has the role {state.job.phase(name).role}, so {name} did not run." for name in unserved
    )
    phases = tuple(name for name in route.phases if name not in unserved)
    return PhasesSelected(phases, route.source, (*route.warnings, *said))


async def _read_comments(context: StepContext) -> CommentsRead:
    for event in await new_comment_events(context.run, context.state):
        context.history.append(event)
    return CommentsRead()


async def wait(step: steps.Wait) -> Waited:
    """Sleeps in short intervals against the wall clock, because timers stop while a laptop sleeps."""
    while (left := step.until - time.time()) > 0:
        await anyio.sleep(min(left, _TICK))
    return Waited()


def _failure(context: StepContext, error: BaseException) -> Failure:
    if isinstance(error, EarnestError):
        return Failure.of(error)
    if isinstance(error, OSError):
        return Failure(
            "store", f"{error}\nMend that, and run the same command again. The work so far is kept."
        )
    trace = context.logs / "internal-error.log"
    write_atomically(trace, redact("".join(traceback.format_exception(error))))
    return Failure("internal", f"Earnest itself failed with {error!r}.\nPlease report it, with {trace}.")
