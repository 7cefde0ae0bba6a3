"""A label as a person's consent, for runs that no person starts by hand."""

from collections.abc import Iterable

from earnest.core.errors import EarnestError
from earnest.core.issue import Issue
from earnest.engine.engine import Engine


async def is_vouched(engine: Engine, issue: Issue, label: str) -> bool:
    """Asked of text that is read already, so that no edit can slip in after the answer."""
    if not issue.on_forge or label.casefold() not in map(str.casefold, issue.labels):
        return False
    return not await (await engine.forge()).edited_by_outsider_since_label(int(issue.id), label)


async def require_vouched(engine: Engine, issues: Iterable[Issue], label: str) -> None:
    for issue in issues:
        if not await is_vouched(engine, issue, label):
            raise EarnestError(
                f"Issue {issue.id} does not have the label {label} from someone with write access, "
                "or an outsider has edited it since.",
                "Read it, and put the label on anew.",
            )
