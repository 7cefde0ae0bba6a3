"""Progress notifications. Clients give up on a call that is silent, so there is one even without news."""

import math
import time
from collections.abc import Awaitable, Callable
from itertools import count
from typing import TypeVar

import anyio
from anyio.streams.memory import MemoryObjectReceiveStream

from earnest.api import supervised
from earnest.core.summary import ACTIVE
from earnest.journal.journal import Journal
from earnest.views.board import row_of
from earnest.views.events import Event
from earnest.views.format import duration
from earnest.views.table import clipped
from earnest.views.timeline import timeline

T = TypeVar("T")
Say = Callable[[str], None]
Report = Callable[[float, float | None, str | None], Awaitable[None]]
"""Takes the progress, the total and a message."""

BEAT_SECONDS = 10.0
_LONGEST_MESSAGE = 500


async def with_progress(
    work: Callable[[Say], Awaitable[T]], report: Report, standing: Callable[[], str]
) -> T:
    """Reports what `work` says, and after each silence how things are `standing`."""
    send, receive = anyio.create_memory_object_stream[str](math.inf)

    async def both() -> T:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_relay, receive, report, standing)
            with send:
                result = await work(send.send_nowait)
        return result

    with receive:
        return await supervised(both)


async def _relay(news: MemoryObjectReceiveStream[str], report: Report, standing: Callable[[], str]) -> None:
    began_at = time.monotonic()
    for number in count(1):
        try:
            with anyio.fail_after(BEAT_SECONDS):
                message = await news.receive()
        except TimeoutError:
            age = duration(time.monotonic() - began_at)
            message = f"still going after {age}: {standing() or 'starting'}"
        except anyio.EndOfStream:
            return
        await report(number, None, clipped(message, _LONGEST_MESSAGE))


class RunNews:
    """One run's issues in the timeline's words."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._told: dict[str, int] = {}
        """By issue, its last event that was told."""

    def tell(self, event: Event, say: Say) -> None:
        entries = self._journal.entries(event.issue, self._told.get(event.issue, event.seq - 1))
        if entries:
            self._told[event.issue] = entries[-1].seq
        for line in timeline(entries):
            say(f"#{line.issue} {line.text}")

    def standing(self) -> str:
        ours = [summary for summary in self._journal.summaries.in_states(ACTIVE) if summary.id in self._told]
        ours.sort(key=lambda summary: summary.state == "queued")
        return "; ".join(f"#{s.id} {row_of(self._journal, s).doing(time.time())}" for s in ours)
