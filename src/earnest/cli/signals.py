"""Runs a command's work so that a signal unwinds it in good order."""

import signal
import sys
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio

from earnest.core.errors import first_cause

T = TypeVar("T")


def run_until_signal(work: Callable[[], Awaitable[T]]) -> T:
    """A signal cancels `work`, which ends its children and keeps their edits; then we exit with 128 + it."""
    received: list[int] = []
    results: list[T] = []

    async def supervise() -> None:
        with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
            async with anyio.create_task_group() as tasks:

                async def listen() -> None:
                    received.append(await anext(signals))
                    tasks.cancel_scope.cancel()

                tasks.start_soon(listen)
                results.append(await work())
                tasks.cancel_scope.cancel()

    try:
        anyio.run(supervise)
    except BaseExceptionGroup as group:
        raise first_cause(group) from None
    if not results:
        sys.exit(128 + received[0])
    return results[0]
