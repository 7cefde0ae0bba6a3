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
    """What commands and the daemon need from a runner, whether it is local or a fleet."""

    @property
    def context(self) -> RunContext: ...

    @property
    def cancel_note(self) -> str | None:
        """What to tell a user who cancels `run`, if that does not stop the work."""

    async def read_issues(self, references: Sequence[str]) -> list[Issue]:
        """Reads the issues, and records merges, closes and pushes since they last ran."""

    async def reconcile(self, issues: Iterable[str]) -> None:
        """Records merges, closes and pushes for issues that are about to be resumed without being re-read."""

    async def run(
        self,
        context: RunContext,
        batch: Batch,
        *,
        force: bool = False,
        unattended: bool = True,
        wait: bool = True,
    ) -> list[Summary]:
        """Runs the batch, and returns summaries in the order given. `context` is the one that planned it."""

    async def summaries(self) -> list[Summary]:
        """The summaries of all the repository's issues, the most recent first."""

    async def named(self, references: Sequence[str]) -> list[Summary]:
        """The summaries of these issues. Refuses an issue that has not been run."""

    async def state(self, issue: str) -> State | None: ...

    async def due(self) -> list[str]:
        """The issues that were interrupted, and those whose halt is over."""

    async def record(self, seen: State, events: Sequence[Event]) -> bool:
        """Appends events to an idle issue.

        False, appending nothing, if it is busy or has changed since `seen`.
        """

    async def abort(self, references: Sequence[str], grace: float) -> list[Summary]:
        """Stops these issues, or all running ones if none is named, and returns their summaries."""

    async def clean(self, issue: str) -> CleanResult | None:
        """Removes the worktree of a merged or abandoned issue. None if there is none."""
