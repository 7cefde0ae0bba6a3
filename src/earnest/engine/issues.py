"""From what the user typed to issues. Whatever is wrong is refused here, before any agent is paid."""

from collections.abc import Sequence

from earnest.core.issue import Issue
from earnest.core.summary import CLOSED
from earnest.engine.context import RunContext
from earnest.engine.reconcile import reconcile
from earnest.engine.scheduler import schedule
from earnest.errors import EarnestError
from earnest.forges.address import parse_reference
from earnest.trackers.files import read_issue_file

_READS_AT_ONCE = 4


async def select(context: RunContext, label: str | None, milestone: str | None) -> list[str]:
    if not (label or milestone):
        return []
    return [str(number) for number in await (await context.forge()).find_issues(label, milestone)]


async def read_issues(
    context: RunContext, references: Sequence[str], *, reconcile_first: bool = True, by_id: bool = False
) -> list[Issue]:
    """In the order given, each once. With `reconcile_first`, what became of delivered ones is recorded first.

    With `by_id`, the id of a file that was run before stands for that file.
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
    parsed = parse_reference(reference)
    known = context.journal.summaries.of(str(parsed.number) if parsed else reference)
    if parsed is None or (known and known.file and by_id):
        issue = read_issue_file(known.file if known and known.file and by_id else reference)
        if owner := context.journal.summaries.of(issue.id):
            _refuse_borrowed_id(issue, owner.file)
        if reconcile_first:
            await reconcile(context, issue.id)
        return issue
    if known and known.file:
        _refuse_borrowed_id(Issue(known.id, known.title), known.file)
    forge = await context.forge()
    number = forge.number_of(parsed)
    known = await reconcile(context, str(number)) if reconcile_first else known
    # A merge closes the issue, and yet the same command should still report on it.
    if known and known.state in CLOSED and not known.imported_from and not await forge.issue_is_open(number):
        return context.journal.history(known.id).state.job.issue
    return await forge.issue(number)


def _refuse_borrowed_id(issue: Issue, owner: str | None) -> None:
    if owner != issue.path:
        raise EarnestError(
            f"The id {issue.id} belongs to {owner or 'an issue on the forge'}, "
            f"so {issue.path or 'the forge’s issue'} cannot have it.",
            f"Run `earnest run {owner}`." if issue.on_forge else "Give the file another name or number.",
        )


async def require_approved(context: RunContext, issue: Issue, label: str) -> Issue:
    """As much of the issue as the label vouches for."""
    if issue.on_forge and (approved := await (await context.forge()).approved_by_label(issue, label)):
        return approved
    raise EarnestError(
        f"Issue {issue.id} does not have the label {label} from someone with write access, "
        "or an outsider has edited it since.",
        "Read it, and put the label on anew.",
    )
