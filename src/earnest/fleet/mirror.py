"""Copies the fleet's records into this clone's journal, so that every view reads them like local ones."""

from collections.abc import Sequence

from msgspec.structs import replace

from earnest.core.events import Ended, Entry
from earnest.core.state import State
from earnest.engine.context import RunContext
from earnest.errors import EarnestError
from earnest.fleet.connection import Fleet
from earnest.fleet.private_refs import PrivateRefs
from earnest.journal.journal import Journal
from earnest.reports.issue import issue_report
from earnest.system.files import write_atomically
from earnest.system.locks import locked


async def mirror(fleet: Fleet, context: RunContext, issue: str) -> None:
    """Listeners are not told, since most entries may be old."""
    state_dir = context.repository.state_dir
    async with locked(state_dir / "mirrors" / f"{issue}.lock"):
        with Journal(state_dir) as journal:
            news = await _new_entries(fleet, journal, issue)
            history = journal.history(issue)
            for entry in news:
                event = entry.event
                if isinstance(event, Ended) and event.report:
                    event = _with_report(context, history.state, event)
                history.append(event, entry.at)
            if any(isinstance(entry.event, Ended) for entry in news):
                await _bring_branch(context, history.state, journal.entries(issue))


async def _new_entries(fleet: Fleet, journal: Journal, issue: str) -> list[Entry]:
    ours = journal.entries(issue)
    if ours:
        theirs = await fleet.entries(issue, after=len(ours) - 1)
        if theirs and theirs[0].at == ours[-1].at:
            return theirs[1:]
    everything = await fleet.entries(issue)
    if ours and everything:
        journal.forget(issue)
    return everything


def _with_report(context: RunContext, state: State, event: Ended) -> Ended:
    """The report follows from the record, so it need not travel."""
    path = context.repository.state_dir / "reports" / f"{state.job.issue.id}.md"
    write_atomically(path, issue_report(state, event.ending), durable=False)
    return replace(event, report=str(path))


async def _bring_branch(context: RunContext, state: State, entries: Sequence[Entry]) -> None:
    """Work that was not pushed ends as a local branch, as it does without a fleet."""
    repository, issue = context.repository, state.job.issue.id
    if not (state.branch.revision and state.branch.name) or state.at.head in (
        state.branch.remote_head,
        state.at.base,
    ):
        return
    ref = f"refs/heads/{state.branch.name}"
    before = await repository.commit_of(ref)
    if before == state.at.head or (state.ending and state.ending.state == "merged"):
        return
    ours = {revision.head for entry in entries if (revision := getattr(entry.event, "revision", None))}
    try:
        await PrivateRefs(context.push_remote, issue).fetch()
        if before not in (None, *ours) or await repository.checkout_of(state.branch.name):
            raise EarnestError(f"It is checked out, or has commits of yours. The work is {state.at.head}.")
        if not await repository.commit_of(state.at.head):
            raise EarnestError(f"Its commits are only on {state.worker}.")
        await repository.git.run("update-ref", ref, state.at.head, before or "")
    except EarnestError as error:
        context.notify_once(f"#{issue} The branch {state.branch.name} was not updated here. {error}")
