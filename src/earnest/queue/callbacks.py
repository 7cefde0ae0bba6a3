"""Turns the Python API's items and functions into the parts of a queue's job."""

import inspect
import traceback
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar, cast

import anyio

from earnest.errors import EarnestError
from earnest.queue.job import Predicate, QueueTask, Work, Worked

T = TypeVar("T")
Callback = Callable[[QueueTask], T | Awaitable[T]]


def item_names(items: Iterable[object]) -> list[str]:
    names = []
    for item in items:
        if not isinstance(item, str) or not item or "\0" in item:
            raise EarnestError(
                f"{item!r} cannot be an item.", "Give each as text: a path, or any other name."
            )
        names.append(item)
    return list(dict.fromkeys(names))


def as_work(callback: Callback[object]) -> Work:
    async def work(task: QueueTask) -> Worked:
        try:
            summary = await _call(callback, task)
        except Exception as error:  # noqa: BLE001 (recorded as the reason why the try failed)
            what = "".join(traceback.format_exception_only(error))
            where = "".join(traceback.format_tb(error.__traceback__, limit=-1))
            return Worked(f"`work` raised {what}{where}", usable=False)
        return Worked(summary if isinstance(summary, str) else "")

    return work


def as_predicate(callback: Callback[bool]) -> Predicate:
    async def why_not_done(task: QueueTask) -> str | None:
        return None if await _call(callback, task) else "`done` does not hold."

    return why_not_done


async def _call(callback: Callback[T], task: QueueTask) -> T:
    """In a thread, so that a plain function holds up no other shard; the shards are the only limit."""
    result = await anyio.to_thread.run_sync(callback, task, limiter=anyio.CapacityLimiter(1))
    return cast(T, await result if inspect.isawaitable(result) else result)
