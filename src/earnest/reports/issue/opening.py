"""The top of an issue's report: how the issue ended, and where its branch stands."""

from earnest.core.state import State
from earnest.core.steps import Ending
from earnest.reports.layout import paragraphs
from earnest.text.markdown_escaping import code_span, escape_inline
from earnest.text.phrases import shortened

_HEADLINES = {
    "ready": "Ready for a person to merge",
    "needs_review": "A person must check something first",
    "planned": "Planned",
    "blocked": "Blocked",
    "halted": "Halted",
    "failed": "Failed",
}
_LEAD_INS = {"MAX_ITERATIONS": "No iteration is left. Still open: ", "GAVE_UP": "The coder gave up, saying: "}
_LONGEST_DETAIL = 2000


def opening(state: State, ending: Ending) -> str:
    lines = [
        f"## {_HEADLINES[ending.state]}",
        f"**{escape_inline(state.job.issue.title)}**",
        _LEAD_INS.get(ending.reason or "", "") + escape_inline(shortened(ending.detail, _LONGEST_DETAIL)),
    ]
    if ending.state == "blocked" and state.branch.remote_head and state.branch.remote_head != state.at.head:
        lines.append(
            f"The latest work was not pushed: the branch is at {code_span(state.branch.remote_head)}."
        )
    if len(stack := state.job.stack) > 1:
        links = (f"#{issue} (this)" if issue == state.job.issue.id else f"#{issue}" for issue in stack)
        lines.append(f"Part of stack: {' → '.join(links)}")
    unmerged = [f"#{parent.id}" for parent in state.parents if not parent.merged]
    if unmerged and state.target == state.job.base:
        lines.append(
            f"It builds on {', '.join(unmerged)}, and holds those commits too until they are merged."
        )
    if state.job.adopt and state.branch.name != state.job.adopt and state.progress.fixes:
        lines.append(
            f"The fixes are on {code_span(state.branch.name or '')}, since your branch is checked out."
        )
    return paragraphs(*lines)
