"""What the agents said: the coder's summary, and the findings and claims of the other phases."""

from collections.abc import Iterator

from earnest.core.agent_results import Finding, Report, Review, Work
from earnest.core.evidence import CHANGED_TEST
from earnest.core.readiness import reviews_of_tree
from earnest.core.review_verdict import is_non_goal
from earnest.core.state import State
from earnest.reports.layout import bullets, section, shortened
from earnest.text.markdown_escaping import code_span, escape_inline, fenced

_ACTIONS = {
    "fix_now": "should be fixed",
    "document": "worth knowing",
    "pause_for_human": "needs your decision",
}


def accepted_changes(state: State) -> str:
    changed = state.current_evidence.of_kind(CHANGED_TEST) if state.current_evidence else ()
    accepted = [
        change for review in reviews_of_tree(state).values() for change in review.accepted_test_changes
    ]
    lines = (
        f"The reviewer holds that {escape_inline(c.criterion)} calls for changing {code_span(c.test)}."
        for c in accepted
    )
    return bullets(lines) if changed else ""


def reports_of_tree(state: State) -> dict[str, Report]:
    calls = {**state.progress.done, **state.judged}
    return {name: called.result for name, called in calls.items() if isinstance(called.result, Report)}


def findings(state: State) -> Iterator[str]:
    sources: dict[str, Review | Report] = {**reviews_of_tree(state), **reports_of_tree(state)}
    found = [(phase, finding) for phase, result in sources.items() for finding in result.findings]
    for phase, finding in sorted(found, key=lambda pair: pair[1].recommended_action != "pause_for_human"):
        where = f" ({escape_inline(shortened(finding.evidence))})" if finding.evidence else ""
        yield f"**{phase}, {_standing(state, phase, finding)}:** {escape_inline(finding.description)}{where}"


def _standing(state: State, phase: str, finding: Finding) -> str:
    if is_non_goal(finding, state.job.issue.non_goals):
        return "out of scope"
    given_to_coder = phase in state.progress.done and finding.recommended_action == "fix_now"
    return "given to the coder" if given_to_coder else _ACTIONS[finding.recommended_action]


def coders_word(state: State) -> str:
    calls = [*state.progress.done.values(), *state.progress.fixes]
    said = [(c.phase, c.result.summary) for c in calls if isinstance(c.result, Work) and c.result.summary]
    return bullets(f"{phase}: {escape_inline(summary[:1500])}" for phase, summary in said)


def observed(phase: str, report: Report) -> str:
    output = fenced(report.output[-3000:]) if report.output else ""
    return section(f"What {phase} saw", f"{escape_inline(report.summary)}\n\n{output}")
