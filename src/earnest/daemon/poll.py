"""Reads from the forge what `daemon.policy` decides on."""

import msgspec
from msgspec.structs import replace

from earnest.core.events import Requested, SteeringEvent
from earnest.core.issue import Issue
from earnest.core.state import State
from earnest.daemon.policy import ForgeSnapshot, watched_pull
from earnest.engine.context import RunContext
from earnest.engine.discussion import events_on_issue, events_on_pull
from earnest.engine.reconcile import shows_real_head
from earnest.forges.forge import CiFailure, Forge, Pull
from earnest.git.merge import merge_trees
from earnest.system.redaction import redact


def is_reworded(issue: Issue, state: State | None) -> bool:
    """Comments do not count: the issue's author may be an outsider."""
    # The journal keeps text redacted, and an issue that quotes a token must not look new for ever.
    as_stored = msgspec.json.decode(redact(msgspec.json.encode([issue.title, issue.body]).decode()))
    return state is not None and as_stored != [state.job.issue.title, state.job.issue.body]


async def poll_forge(context: RunContext, state: State) -> ForgeSnapshot:
    on_issue, seen = await events_on_issue(context, state), await _poll_pull(context, state)
    return replace(seen, requests=(*on_issue, *seen.requests))


async def _poll_pull(context: RunContext, state: State) -> ForgeSnapshot:
    forge, watched = await context.forge(), watched_pull(state)
    pull = await forge.pull(watched.number) if watched else None
    if pull is None or pull.state != "open" or not await shows_real_head(context, state, pull):
        return ForgeSnapshot()
    requests: list[SteeringEvent] = [_from_ci(failure) for failure in (await forge.ci(pull.head)).failures]
    requests += events_on_pull(state, await forge.feedback(pull.number))
    # Keyed by the head alone: a conflict that was given up on is not paid for again when the base moves.
    conflict = Requested(f"conflict-{pull.head}", "conflict")
    if conflict.key not in state.request_keys and await _conflicts(context, forge, state, pull):
        requests.append(conflict)
    return ForgeSnapshot(requests=tuple(requests), pull_base=pull.base)


def _from_ci(failure: CiFailure) -> Requested:
    log = f"Its output ends:\n{failure.log}" if failure.log else "The forge has no output for it."
    return Requested(failure.id, "ci", f"The job {failure.name} failed. {log}")


async def _conflicts(context: RunContext, forge: Forge, state: State, pull: Pull) -> bool:
    """The forge only hints, and Gitea not even that for a draft. Git decides."""
    may_conflict = pull.conflicting or (pull.draft and forge.kind == "gitea")
    # One that builds on an open pull request follows that, and not the base.
    follows_base = state.job.rebases and all(parent.merged for parent in state.parents)
    if not (may_conflict and follows_base):
        return False
    tip = await context.bases.tip(pull.base, uses_remote=True)
    return bool((await merge_trees(context.repository.git, pull.head, tip)).conflicts)
