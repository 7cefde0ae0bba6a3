"""Puts a command's result on the forge."""

from collections.abc import Mapping

from earnest.engine.context import RunContext
from earnest.errors import EarnestError
from earnest.system.redaction import redact


async def post_comments(context: RunContext, key: str, bodies: Mapping[int, str], *, on_pull: bool) -> bool:
    """Whether all got there. One that does not is told, and holds up neither the others nor the result."""
    all_posted = True
    for number, body in bodies.items():
        where = f"{'pull request' if on_pull else 'issue'} #{number}"
        try:
            await (await context.forge()).upsert_comment(number, key, redact(body), on_pull=on_pull)
        except EarnestError as error:
            context.notify(f"The comment on {where} was not posted. {error}")
            all_posted = False
        else:
            context.notify(f"Commented on {where}.")
    return all_posted
