"""Reads the issues that the user named. Bad input is refused here, before any agent is paid."""

from collections.abc import Sequence

from earnest.core.issue import Issue
from earnest.core.issue_parser import IssueOverLimitError
from earnest.core.summary import CLOSED
from earnest.engine.context import RunContext
from earnest.engine.reconcile import reconcile
from earnest.engine.scheduler import schedule
from earnest.errors import EarnestError
from earnest.trackers.references import issue_id
from earnest.trackers.tracker import Tracker

_READS_AT_ONCE = 4


async def select(context: RunContext, label: str | None, milestone: str | None) -> list[str]:
    if not (label or milestone):
        return []
    return await context.trackers.project.find(label, milestone)


async def read_issues(
    context: RunContext, references: Sequence[str], *, reconcile_first: bool = True, by_id: bool = False
) -> list[Issue]:
    """Reads each issue once, in the order given.

    With `reconcile_first`, merges, closes and pushes since the last run are recorded first. With `by_id`, the
    id of a file that was run before stands for that file.
    """
    read: dict[str, Issue] = {}

    async def read_one(reference: str) -> None:
        read[reference] = await _read(context, reference, reconcile_first, by_id)

    await schedule(dict.fromkeys(references, ()), _READS_AT_ONCE, read_one)
    issues: dict[str, Issue] = {}
    for issue in map(read.__getitem__, references):
        _refuse_borrowed_id(issue, issues.setdefault(issue.id, issue).path)
    return list(issues.values())


async def _read(context: RunContext, reference: str, reconcile_first: bool, by_id: bool) -> Issue:
    trackers, summaries = context.trackers, context.journal.summaries
    is_file = trackers.for_reference(reference) is trackers.files
    known = summaries.of(reference if is_file else issue_id(reference))
    if known and known.file and by_id:
        return await _read_file(context, known.file, reconcile_first)
    if is_file:
        return await _read_file(context, reference, reconcile_first)
    if known and known.file:
        _refuse_borrowed_id(Issue(known.id, known.title), known.file)
    issue = await trackers.project.id_of(reference)
    if known:
        await _refuse_id_of_other_remote(context, issue, reference)
    known = await reconcile(context, issue) if reconcile_first else known
    # A merge closes the issue, and yet the same command should still report on it.
    if (
        known
        and known.state in CLOSED
        and not known.imported_from
        and not await trackers.project.is_open(issue)
    ):
        return context.journal.history(known.id).state.job.issue
    return await _read_or_stored(context, trackers.project, issue)


async def _read_file(context: RunContext, path: str, reconcile_first: bool) -> Issue:
    issue = await _read_or_stored(context, context.trackers.files, path)
    if owner := context.journal.summaries.of(issue.id):
        _refuse_borrowed_id(issue, owner.file)
    if reconcile_first:
        await reconcile(context, issue.id)
    return issue


async def _read_or_stored(context: RunContext, tracker: Tracker, reference: str) -> Issue:
    """Reads the issue.

    If it is over a newer limit but unchanged since it last ran, returns the stored one.
    """
    try:
        return await tracker.read(reference)
    except IssueOverLimitError as error:
        history = context.journal.history(await tracker.id_of(reference))
        if history.is_empty or history.state.job.imported_from or not error.is_about(history.state.job.issue):
            raise
        return history.state.job.issue


async def _refuse_id_of_other_remote(context: RunContext, issue: str, reference: str) -> None:
    """Refuses a number that belongs to another remote's issue: the journal has one issue for each number."""
    history, settings = context.journal.history(issue), context.settings.forge
    if history.is_empty or not (url := history.state.job.issue.url):
        return
    chosen = history.state.job.overrides.get("forge", {}).get("remote")
    # Check only if a URL chose the remote, then or now, since renaming a repository changes URLs too.
    if not (chosen != settings.remote if chosen else settings.push_remote and "://" in reference):
        return
    try:
        await context.trackers.project.id_of(url)
    except EarnestError as error:
        raise EarnestError(
            f"The id {issue} belongs to {url}, so issue {issue} of {settings.remote} cannot have it.",
            f"Give that URL, or run `earnest resume {issue}`. For the other issue, use another clone.",
        ) from error


def _refuse_borrowed_id(issue: Issue, owner: str | None) -> None:
    if owner != issue.path:
        raise EarnestError(
            f"The id {issue.id} belongs to {owner or 'an issue on the forge'}, "
            f"so {issue.path or 'the forge’s issue'} cannot have it.",
            f"Run `earnest run {owner}`." if issue.is_tracked else "Give the file another name or number.",
        )


async def require_approved(context: RunContext, issue: Issue, label: str) -> Issue:
    """The part of the issue that someone with write access approved by adding the label."""
    if approved := await context.trackers.of(issue).approved_by_label(issue, label):
        return approved
    raise EarnestError(
        f"Issue {issue.id} does not have the label {label} from someone with write access, "
        "or an outsider has edited it since.",
        "Read it, and put the label on anew.",
    )
