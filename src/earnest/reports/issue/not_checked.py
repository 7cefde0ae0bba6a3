"""The report's list of what nobody checked."""

from collections.abc import Iterator

from earnest.core.agent_results import Report
from earnest.core.readiness import reviews_of_tree
from earnest.core.state import State
from earnest.reports.issue.agents import reports_of_tree
from earnest.text.markdown_escaping import escape_inline


def not_checked(state: State) -> Iterator[str]:
    evidence, reviews, written_first = (
        state.current_evidence,
        reviews_of_tree(state),
        state.progress.tests_first,
    )
    yield from map(escape_inline, state.job.caveats)
    if evidence is None:
        yield "The checks have not run on this tree."
    if not reviews:
        yield "No reviewer has judged this tree."
    if written_first and written_first.verdict != "failed":
        yield "The tests that were written first did not fail before the change, so they show little."
    for phase, report in reports_of_tree(state).items():
        if report == Report():
            yield f"The {phase} phase reported nothing."
    for message in state.messages.directives[state.messages.directives_coded :]:
        yield f"Your directive reached no coder: {escape_inline(message.message)}"
    for message in state.messages.waiting:
        yield f"Your {message.type} came after the last agent call: {escape_inline(message.message)}"
    yield "Whether the change is right: statuses are a model's judgement, and tests only narrow the doubt."
