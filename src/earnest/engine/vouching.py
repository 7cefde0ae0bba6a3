"""A label as a person's consent, for runs that no person starts by hand."""

from earnest.core.errors import EarnestError
from earnest.core.issue import Issue
from earnest.engine.engine import Engine


async def require_vouched(engine: Engine, issue: Issue, label: str) -> Issue:
    """As much of the issue as the label vouches for."""
    if issue.on_forge and (vouched := await (await engine.forge()).vouched(issue, label)):
        return vouched
    raise EarnestError(
        f"Issue {issue.id} does not have the label {label} from someone with write access, "
        "or an outsider has edited it since.",
        "Read it, and put the label on anew.",
    )
