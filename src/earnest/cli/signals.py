"""Runs a command's work so that a signal unwinds it in good order."""

import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import TypeVar

import anyio

from earnest.errors import first_cause
from earnest.git.cli import interrupt_git
from earnest.views.stderr import say

T = TypeVar("T")
_SECONDS_TO_STOP = 5


def stopping_signals() -> list[signal.Signals]:
    """Under `nohup`, a hangup is none of them."""
    is_detached = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([] if is_detached else [signal.SIGHUP])]


def run_until_signal(work: Callable[[], Awaitable[T]]) -> T:
    """A signal cancels `work`, which ends its children and keeps their edits; then we exit with 128 + it."""
    received: list[int] = []
    results: list[T] = []

    async def supervise() -> None:
        with anyio.open_signal_receiver(*stopping_signals()) as signals:
            async with anyio.create_task_group() as tasks:
                working = anyio.CancelScope()

                async def listen() -> None:
                    received.append(await anext(signals))
                    working.cancel()
                    await _interrupt_git_on_later_signals(signals)

                tasks.start_soon(listen)
                with working:
                    results.append(await work())
                tasks.cancel_scope.cancel()

    try:
        anyio.run(supervise)
    except BaseExceptionGroup as group:
        raise first_cause(group) from None
    if not results:
        sys.exit(128 + received[0])
    return results[0]


async def _interrupt_git_on_later_signals(signals: AsyncIterator[signal.Signals]) -> None:
    # A wrapper such as `uv run` may pass on a signal that we also got, so an early second one means nothing.
    with anyio.move_on_after(_SECONDS_TO_STOP):
        async for _ in signals:
            pass
    say("Still stopping. If git is waiting for something, another signal cuts it short.")
    async for _ in signals:
        interrupt_git()
