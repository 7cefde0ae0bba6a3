"""What a queue does when a limit or an outage, not the item, fails a call."""

import time

import anyio

from earnest.core.events import Failed
from earnest.core.queue import QueueStop
from earnest.core.recovery import recover
from earnest.core.state import Attempts
from earnest.core.steps import Ending, Wait
from earnest.engine.engine import Engine
from earnest.engine.steps import wait
from earnest.reports.advice import local_time


class Patience:
    """One for the whole queue: shards that wait for the same usage window use up one wait between them."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.stopped: QueueStop | None = None
        self._stopping = anyio.Event()
        self._waits: list[float] = []
        self._waiting_until = 0.0

    def stop(self, why: QueueStop) -> None:
        """Items under way may finish; no other starts."""
        self.stopped = self.stopped or why
        self._stopping.set()

    async def bear(self, failed: Failed, attempts: Attempts) -> None:
        """Returns when it is time to call again, or when the queue has stopped."""
        now, kind = time.time(), failed.failure.kind
        attempts.note(failed, now)
        others_wait = now < self._waiting_until
        earlier = self._waits[:-1] if others_wait else self._waits
        match recover(attempts, self._engine.settings.run, None, earlier):
            case Ending(reason=reason, detail=detail, resume_at=resume_at):
                self.stop(QueueStop(reason or kind, detail, resume_at))
            case Wait() as step:
                if step.for_window:
                    attempts.start_over()
                    self._waits = [*earlier, max([step.until - now, *self._waits[len(earlier) :]])]
                    self._waiting_until = max(self._waiting_until, step.until)
                self._engine.say_once(f"Waiting until {local_time(step.until)} ({kind}).")
                await self._wait(step)

    async def _wait(self, step: Wait) -> None:
        async def until_due() -> None:
            await wait(step)
            tasks.cancel_scope.cancel()

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(until_due)
            await self._stopping.wait()
            tasks.cancel_scope.cancel()
