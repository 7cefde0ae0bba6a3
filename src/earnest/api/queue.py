"""`earnest.work_queue`."""

import inspect
import traceback
from collections.abc import Awaitable, Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

import anyio

from earnest.api.calling import PathName, blocking, harmless, notify, repository_at, supervised
from earnest.api.settings import overrides_of, settled
from earnest.core.errors import EarnestError
from earnest.core.queue import MAX_ROUNDS, SHARDS, QueueAttempt, QueueResult
from earnest.engine.engine import open_engine
from earnest.engine.queue.job import Files, Predicate, QueueJob, QueueTask, Work, Worked
from earnest.engine.queue.running import run_queue
from earnest.journal.rotation import rotate_if_due

T = TypeVar("T")
Callback = Callable[[QueueTask], T | Awaitable[T]]


async def work_queue_async(
    name: str,
    items: str | Iterable[str],
    *,
    work: str | Callback[object],
    done: str | Callback[bool],
    shards: int = SHARDS,
    max_rounds: int = MAX_ROUNDS,
    ledger: PathName | None = None,
    pr: bool = False,
    repository: PathName = ".",
    settings: Mapping[str, Any] | None = None,
    on_attempt: Callable[[QueueAttempt], object] | None = None,
    on_progress: Callable[[str], object] | None = None,
) -> QueueResult:
    """Does one job for each item, and collects the finished ones on the branch `queue/<name>`.

    `items` is a glob of committed files, or any names. `work` is a prompt for the roster, or a function that
    changes `task.folder`; if it raises, that try has failed. `done` is a shell command, or a function; if
    it raises, the queue ends with that error.
    """
    job = QueueJob(
        name=name,
        items=Files([items]) if isinstance(items, str) else _names(items),
        work=work if isinstance(work, str) else _work(work),
        done=done if isinstance(done, str) else _predicate(done),
        shards=shards,
        max_rounds=max_rounds,
        ledger=None if ledger is None else Path(ledger).absolute(),
        pr=pr,
        say=harmless(on_progress),
        on_attempt=harmless(on_attempt),
    )
    checkout, overrides = repository_at(repository), overrides_of(settings)
    overrides.setdefault("run", {})["concurrency"] = shards
    chosen = settled(checkout, overrides, notify, needs_agent=isinstance(work, str))

    async def run() -> QueueResult:
        async with open_engine(checkout, chosen, notify) as engine:
            await rotate_if_due(checkout.state_dir)
            return await run_queue(engine, job)

    return await supervised(run)


def _names(items: Iterable[object]) -> list[str]:
    names = []
    for item in items:
        if not isinstance(item, str) or not item or "\0" in item:
            raise EarnestError(
                f"{item!r} cannot be an item.", "Give each as text: a path, or any other name."
            )
        names.append(item)
    return list(dict.fromkeys(names))


def _work(callback: Callback[object]) -> Work:
    async def work(task: QueueTask) -> Worked:
        try:
            summary = await _call(callback, task)
        except Exception as error:  # noqa: BLE001 (recorded as the reason why the try failed)
            what = "".join(traceback.format_exception_only(error))
            where = "".join(traceback.format_tb(error.__traceback__, limit=-1))
            return Worked(f"`work` raised {what}{where}", usable=False)
        return Worked(summary if isinstance(summary, str) else "")

    return work


def _predicate(callback: Callback[bool]) -> Predicate:
    async def why_not_done(task: QueueTask) -> str | None:
        return None if await _call(callback, task) else "`done` does not hold."

    return why_not_done


async def _call(callback: Callback[T], task: QueueTask) -> T:
    """In a thread, so that a plain function holds up no other shard; the shards are the only limit."""
    result = await anyio.to_thread.run_sync(callback, task, limiter=anyio.CapacityLimiter(1))
    return cast(T, await result if inspect.isawaitable(result) else result)


work_queue = blocking(work_queue_async)
