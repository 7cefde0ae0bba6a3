"""The local runner: ask the core for the next step, perform it, record what happened."""

import anyio

from earnest.core.events import Started
from earnest.core.next_step import next_step
from earnest.engine.context import RunContext
from earnest.engine.steps import StepContext, perform
from earnest.errors import EarnestError
from earnest.journal.journal import History

LOOK_EVERY = 0.25


async def drive(context: RunContext, history: History) -> None:
    """Takes an issue to its ending, unless it is aborted. The caller holds its lock."""
    step_context = StepContext(context, history)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(_watch, history, tasks.cancel_scope)
        while not history.state.submission.aborted and (step := next_step(history.state)):
            try:
                history.append(Started(step))
                history.append(await perform(step_context, step))
            except EarnestError as unrecordable:
                unrecordable.exit_code = 1  # 2 would say that nothing has changed.
                raise
        tasks.cancel_scope.cancel()


async def _watch(history: History, scope: anyio.CancelScope) -> None:
    """Polls the journal, where other processes write messages, and cancels the scope on an abort."""
    while not history.state.submission.aborted:
        await anyio.sleep(LOOK_EVERY)
        history.refresh()
    scope.cancel()
