"""Retries agent calls that belong to no issue's journal, by the policy in `core.retry`."""

import time
from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace

import anyio

from earnest.core.events import Failed
from earnest.core.failures import Failure
from earnest.core.retry import after_failure
from earnest.core.state import Attempts
from earnest.core.steps import Ending, Wait
from earnest.engine.agent_call import AgentCall, CallResult, call_agent
from earnest.engine.context import RunContext
from earnest.engine.steps import wait
from earnest.errors import FailureKind
from earnest.reports.advice import local_time


class RetryingCaller:
    """Retries agent calls. Calls through one instance give up together, and share each usage-limit wait."""

    def __init__(self, context: RunContext) -> None:
        self._context = context
        self.stopped: Ending | None = None
        self._stopping = anyio.Event()
        self._waits: list[float] = []
        self._waiting_until = 0.0

    def stop(self, why: Ending) -> None:
        """Stops all retries. Calls under way may finish."""
        self.stopped = self.stopped or why
        self._stopping.set()

    async def call(
        self,
        agent_call: AgentCall,
        final: Collection[FailureKind] = (),
        before_retry: Callable[[Failure], Awaitable[None]] | None = None,
    ) -> CallResult:
        """Calls until it succeeds, fails with a `final` kind or runs out of retries.

        Returns the last result.
        """
        attempts = Attempts()
        while failure := (answer := await call_agent(self._context, agent_call)).failure:
            if failure.kind in final and not answer.replaceable:
                break
            await self._wait_or_stop(Failed(failure, replaceable=answer.replaceable), attempts)
            if self.stopped:
                break
            if failure.kind == "no_result":
                agent_call = replace(agent_call, facts={**agent_call.facts, "problem": failure.message})
            if before_retry:
                await before_retry(failure)
        return answer

    async def _wait_or_stop(self, failed: Failed, attempts: Attempts) -> None:
        """Returns when it is time to call again, or to give up."""
        now = time.time()
        attempts.note(failed, now)
        others_wait = now < self._waiting_until
        earlier = self._waits[:-1] if others_wait else self._waits
        match after_failure(attempts, self._context.settings.run, None, earlier):
            case Ending() as ending:
                self.stop(ending)
            case Wait() as step:
                if step.for_window:
                    attempts.start_over()
                    self._waits = [*earlier, max([step.until - now, *self._waits[len(earlier) :]])]
                    self._waiting_until = max(self._waiting_until, step.until)
                self._context.notify_once(f"Waiting until {local_time(step.until)} ({failed.failure.kind}).")
                await self._wait(step)

    async def _wait(self, step: Wait) -> None:
        async def until_due() -> None:
            await wait(step)
            tasks.cancel_scope.cancel()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(until_due)
            await self._stopping.wait()
            tasks.cancel_scope.cancel()
