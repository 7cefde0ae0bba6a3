"""Posts a command's result as comments on issues or pull requests."""

from collections.abc import Awaitable, Callable, Mapping
from typing import TypeVar

from earnest.engine.context import RunContext
from earnest.errors import EarnestError

Id = TypeVar("Id", str, int)


async def comment_on_issues(context: RunContext, key: str, bodies: Mapping[str, str]) -> bool:
    async def post(issue: str, body: str) -> None:
        await context.trackers.project.comment(issue, key, body)

    return await _post_each(context, "issue", bodies, post)


async def comment_on_pulls(context: RunContext, key: str, bodies: Mapping[int, str]) -> bool:
    async def post(number: int, body: str) -> None:
        await (await context.forge()).upsert_comment(number, key, body, on_pull=True)

    return await _post_each(context, "pull request", bodies, post)


async def _post_each(
    context: RunContext, kind: str, bodies: Mapping[Id, str], post: Callable[[Id, str], Awaitable[None]]
) -> bool:
    """Whether all were posted. A failure is reported, and does not stop the others."""
    all_posted = True
    for target, body in bodies.items():
        try:
            await post(target, body)
        except EarnestError as error:
            context.notify(f"The comment on {kind} #{target} was not posted. {error}")
            all_posted = False
        else:
            context.notify(f"Commented on {kind} #{target}.")
    return all_posted
