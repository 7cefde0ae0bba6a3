"""The daemon's comments on issues and pull requests."""

from collections.abc import Sequence

from earnest.core.state import State
from earnest.core.steps import Ending
from earnest.daemon.policy import AskForPerson
from earnest.reports.comments import state_line
from earnest.text.markdown_escaping import code_span, escape_inline


def stop_comment(state: State, ending: Ending) -> str:
    issue = state.job.issue.id
    return (
        f"Earnest has stopped work on this issue, and needs a person.\n\n{state_line(ending)}\n\n"
        f"Where Earnest runs, `earnest status {issue}` says what to do next. "
        "While it has the label, a maintainer's comment or a change to its text also has it tried again."
    )


def limit_comment(state: State, ending: Ending, tell: AskForPerson) -> str:
    run = f"`earnest run {state.job.issue.id}`"
    if tell.why == "spend":
        reached, way_on = escape_inline(ending.detail), f"{run} with a higher limit goes on."
    else:
        reached, way_on = (
            f"It has had its limit of rounds, {state.unattended.rounds}.",
            f"{run} allows as many again.",
        )
    what = "pull request" if state.branch.pr else "issue"
    return f"Earnest has stopped work on this {what}, and needs a person. {reached} {way_on}"


def refusal_comment(label: str) -> str:
    return (
        "Earnest does not work from this text: someone without write access put the label "
        f"{code_span(label)} on, or may have edited the issue since. "
        "To vouch for it, take the label off and put it back."
    )


def cycle_comment(cycle: Sequence[str]) -> str:
    issues = " → ".join(f"#{issue}" for issue in cycle)
    return f"Earnest cannot start these, because each waits for the next: {issues}. Remove one dependency."
