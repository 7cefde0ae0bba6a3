"""The one scheduler: for issues, queue items and anything else that runs side by side."""

from collections.abc import Awaitable, Callable

import anyio

from earnest.core.graph import Graph, longest_path_first


async def schedule(graph: Graph, slots: int, work: Callable[[str], Awaitable[None]]) -> None:
    """Runs `work` for each node once those that it waits for have ended, at most `slots` at once."""
    frontier, running = longest_path_first(graph), 0

    async def run(node: str) -> None:
        nonlocal running
        await work(node)
        running -= 1
        frontier.finish(node)
        fill()

    def fill() -> None:
        nonlocal running
        while running < slots and (node := frontier.take()) is not None:
            running += 1
            tasks.start_soon(run, node)

    async with anyio.create_task_group() as tasks:
        fill()
