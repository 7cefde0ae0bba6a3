"""Where issues run and their events are kept: on this machine, or on a fleet."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from earnest.core.events import Event
from earnest.core.issue import Issue
from earnest.core.state import State
from earnest.core.summary import Summary
from earnest.engine.batch import Batch
from earnest.engine.clean import CleanResult
from earnest.engine.context import RunContext


class Runner(Protocol):
    """All that commands and the daemon need, so that neither asks which kind of runner it has."""

    @property
    def context(self) -> RunContext: ...

    @property
    def cancel_note(self) -> str | None:
        """What to tell a user who cancels `run`, if that does not stop the work."""

    async def read_issues(self, references: Sequence[str]) -> list[Issue]:
        """Also records what became of them since they last ran."""

    async def reconcile(self, issues: Iterable[str]) -> None:
        """Records what became of issues that are about to run again without being read."""

    async def run(
        self,
        context: RunContext,
        batch: Batch,
        *,
        force: bool = False,
        unattended: bool = True,
        wait: bool = True,
    ) -> list[Summary]:
        """How each issue stands at the end, in the order given. `context` is the one that planned them."""

    async def summaries(self) -> list[Summary]:
        """Of every issue of the repository, the most recent first."""

    async def named(self, references: Sequence[str]) -> list[Summary]:
        """Of these issues. Refuses one that has not been run."""

    async def state(self, issue: str) -> State | None: ...

    async def due(self) -> list[str]:
        """The issues that were interrupted, and those whose halt is over."""

    async def record(self, seen: State, events: Sequence[Event]) -> bool:
        """Appends to an idle issue. False, with nothing appended, if it is busy or no longer as `seen`."""

    async def abort(self, references: Sequence[str], grace: float) -> list[Summary]:
        """Stops those of these that are running, or all that are, and tells how they stand afterwards."""

    async def clean(self, issue: str) -> CleanResult | None:
        """Removes the worktree of a merged or abandoned issue. None if there is none."""
