"""Waits for the forge's CI on each pull request."""

from collections.abc import Sequence
from dataclasses import replace

import anyio

from earnest.engine.context import RunContext
from earnest.merge_check.branches import at_present
from earnest.merge_check.model import Member

_TIME_TO_START = 120
"""Seconds after which CI that has said nothing about a commit is taken not to be coming."""


async def with_ci(
    context: RunContext, members: Sequence[Member], interval: float, timeout: float
) -> tuple[Member, ...]:
    """As they stand when all CI has ended, or the time is up. A branch that moves meanwhile is followed."""
    started = anyio.current_time()
    while True:
        members = [await _looked_up(context, member) for member in members]
        waited = anyio.current_time() - started
        unsettled = ("pending", "none") if waited < _TIME_TO_START else ("pending",)
        awaited = [f"#{member.id}" for member in members if member.ci in unsettled]
        if not awaited or waited >= timeout:
            return tuple(members)
        context.notify_once(f"Waiting for the CI of {', '.join(awaited)}…")
        await anyio.sleep(min(interval, timeout - waited))
        members = await at_present(context, members)


async def _looked_up(context: RunContext, member: Member) -> Member:
    if member.pr is None:
        return member
    ci = await (await context.forge()).ci(member.head)
    return replace(member, ci=ci.state, ci_jobs=tuple(job.name for job in ci.failures) or ci.pending)
