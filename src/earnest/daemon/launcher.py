"""One run of one issue, with a context of its own: a fresh base, configuration and roster."""

from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from earnest.config.layers import merged_tables
from earnest.core.issue import Issue
from earnest.core.job import Job
from earnest.engine.batch import Batch, plan_batch
from earnest.engine.context import RunContext
from earnest.engine.resume import batch_again
from earnest.engine.runner import Runner
from earnest.errors import EarnestError, first_cause
from earnest.journal.log_rotation import rotate_if_due

Overrides = Mapping[str, Any]
OpenContext = Callable[[Overrides], AbstractAsyncContextManager[RunContext]]


@dataclass(frozen=True)
class DaemonOptions:
    """What the daemon was told to do."""

    label: str
    max_rounds: int
    overrides: Overrides


@dataclass(frozen=True)
class IssueLauncher:
    """Starts or continues one issue's run for the daemon."""

    runner: Runner
    open_context: OpenContext
    overrides: Overrides
    set_aside: set[str] = field(default_factory=set)
    """Issues whose run broke off unrecorded, as on a full disk. Each new try could pay for the same call."""

    async def start(self, issue: Issue, flags: Overrides) -> None:
        overrides = self._over(flags)
        async with self.open_context(overrides) as context:
            await self._run(context, await plan_batch(context, [issue], overrides))

    async def go_on(self, job: Job) -> None:
        overrides = self._over(job.overrides)
        async with self.open_context(overrides) as context:
            await self._run(context, batch_again(context, [replace(job, overrides=overrides)]))

    def _over(self, flags: Overrides) -> dict[str, Any]:
        """An issue keeps the flags that it had, except where the daemon has its own."""
        return merged_tables([dict(flags), dict(self.overrides)])

    async def _run(self, context: RunContext, batch: Batch) -> None:
        issue = batch.jobs[0].issue.id
        try:
            [summary] = await self.runner.run(context, batch)
        except Exception as caught:
            error = first_cause(caught)
            if not isinstance(error, EarnestError) or error.kind == "store":
                self.set_aside.add(issue)
                context.notify(f"#{issue} is left alone until the daemon is restarted.")
            raise
        if summary.state == "interrupted":
            context.notify(f"#{issue} was aborted. `earnest resume {issue}` goes on with it.")
        await rotate_if_due(context.repository.state_dir)
