"""What the agents said, marked as theirs: the coder's summary, findings, and what other phases claim."""

from typing import NamedTuple

from earnest.core.agent_results import Finding, Report, Review
from earnest.core.readiness import reviews_of_tree
from earnest.core.review_verdict import is_non_goal
from earnest.core.state import State
from earnest.reports.layout import bullets, fitting, folded, paragraphs, shortened
from earnest.text.markdown_escaping import code_span, escape_inline, fenced

_SHOULD_BE_FIXED, _NEEDS_DECISION = "Should be fixed", "Needs your decision"
_ACTIONS = {"pause_for_human": _NEEDS_DECISION, "fix_now": _SHOULD_BE_FIXED, "document": "Worth knowing"}
_LONGEST_SUMMARY = 1200
_LONGEST_FINDING = 800
_LONGEST_OUTPUT = 1500
_CLAIMS_BYTES = 5000


class AgentFinding(NamedTuple):
    """A problem that an agent found, with the phase that found it and what is to be done about it."""

    phase: str
    standing: str
    finding: Finding

    @property
    def is_open(self) -> bool:
        return self.standing in (_SHOULD_BE_FIXED, _NEEDS_DECISION)


def reports_of_tree(state: State) -> dict[str, Report]:
    calls = {**state.progress.done, **state.judged}
    return {name: called.result for name, called in calls.items() if isinstance(called.result, Report)}


def coders_word(state: State) -> str:
    lines = map(str.strip, shortened(state.progress.summary, _LONGEST_SUMMARY).splitlines())
    quoted = "\n>\n".join(f"> {escape_inline(line)}" for line in lines if line)
    return quoted and f"In the coder's words, which Earnest did not check:\n\n{quoted}"


def open_findings(state: State) -> str:
    """Those that a person should settle before merging."""
    return bullets(_line(found) for found in agent_findings(state) if found.is_open)


def other_findings(state: State) -> str:
    return bullets((_line(found) for found in agent_findings(state) if not found.is_open), room=3000)


def agent_findings(state: State) -> list[AgentFinding]:
    """Those about the tree as it is, the most pressing first."""
    sources: dict[str, Review | Report] = {**reviews_of_tree(state), **reports_of_tree(state)}
    found = [
        AgentFinding(phase, _standing(state, phase, finding), finding)
        for phase, result in sources.items()
        for finding in result.findings
    ]
    return sorted(found, key=lambda one: list(_ACTIONS).index(one.finding.recommended_action))


def _line(found: AgentFinding) -> str:
    finding = found.finding
    what = escape_inline(shortened(finding.description, _LONGEST_FINDING))
    where = f" ({escape_inline(shortened(finding.evidence))})" if finding.evidence else ""
    return f"**{found.standing}**, says {code_span(found.phase)}: {what}{where}"


def _standing(state: State, phase: str, finding: Finding) -> str:
    if finding.recommended_action != "pause_for_human" and is_non_goal(finding, state.job.issue.non_goals):
        return "Out of scope"
    given_to_coder = phase in state.progress.done and finding.recommended_action == "fix_now"
    return "Given to the coder" if given_to_coder else _ACTIONS[finding.recommended_action]


def claims(state: State) -> str:
    """What phases such as `verify` and `test` say that they ran and saw."""
    said = (
        paragraphs(
            f"The {code_span(phase)} agent claims this. Earnest did not run it, and did not see it happen.",
            report.summary and f"> {escape_inline(shortened(report.summary, _LONGEST_SUMMARY))}",
            report.output and fenced(report.output[-_LONGEST_OUTPUT:]),
        )
        for phase, report in reports_of_tree(state).items()
        if report.summary or report.output
    )
    return folded("What other agents claim to have seen", paragraphs(*fitting(said, _CLAIMS_BYTES)))
