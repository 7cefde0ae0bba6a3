"""The border between a caller's code and ours."""

import logging
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial, wraps
from os import PathLike
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import anyio

from earnest.core.errors import EarnestError, first_cause
from earnest.git.repository import Repository

P = ParamSpec("P")
T = TypeVar("T")
PathName = str | PathLike[str]

_log = logging.getLogger("earnest")


def notify(text: str) -> None:
    """What a command would say on standard error, such as that there is no sandbox."""
    _log.warning("%s", text)


def repository_at(folder: PathName, in_place: bool = False) -> Repository:
    if not Path(folder).is_dir():
        raise EarnestError(f"There is no folder {folder}.", "Give `repository` a folder of your checkout.")
    return Repository.containing(Path(folder), in_place=in_place)


def harmless(listener: Callable[[T], object] | None) -> Callable[[T], None]:
    """The listener, with its failures logged instead of raised."""

    def tell(news: T) -> None:
        try:
            if listener:
                listener(news)
        except (Exception, SystemExit):  # noqa: BLE001 (a listener is other people's code)
            _log.exception("A listener failed; the work goes on.")

    return tell


async def supervised(work: Callable[[], Awaitable[T]]) -> T:
    """Raises the error itself, not the groups in which tasks wrap it.

    The work has a task of its own, since asyncio's cancellation of the caller's would cut through the
    shields that end agents and record paid calls.
    """
    results: list[T] = []

    async def run() -> None:
        results.append(await work())

    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(run)
    except BaseExceptionGroup as group:
        error = first_cause(group)
        raise error from error.__cause__
    return results[0]


def blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """The form of `function_async` for callers that have no event loop."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        return anyio.run(partial(function, *args, **kwargs))

    call.__name__ = call.__qualname__ = function.__name__.removesuffix("_async")
    return call
