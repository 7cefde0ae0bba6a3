"""What the agents found wrong with the tree as it is, and which of it is still open."""

from typing import NamedTuple

from earnest.core.agent_results import Finding, Report, Review
from earnest.core.review_verdict import is_non_goal
from earnest.core.state import State
from earnest.text.phrases import shortened

_SHOULD_BE_FIXED, _NEEDS_DECISION = "Should be fixed", "Needs your decision"
_ACTIONS = {"pause_for_human": _NEEDS_DECISION, "fix_now": _SHOULD_BE_FIXED, "document": "Worth knowing"}
_LONGEST_PART = 240


class AgentFinding(NamedTuple):
    """A problem that an agent found, with the phase that found it and what is to be done about it."""

    phase: str
    standing: str
    finding: Finding

    @property
    def is_open(self) -> bool:
        return self.standing in (_SHOULD_BE_FIXED, _NEEDS_DECISION)

    @property
    def in_short(self) -> str:
        what = shortened(self.finding.description, _LONGEST_PART)
        where = f" ({shortened(self.finding.evidence, _LONGEST_PART)})" if self.finding.evidence else ""
        return f"{self.standing}, says {self.phase}: {what}{where}"


def agent_findings(state: State) -> list[AgentFinding]:
    """Those about the tree as it is, the most pressing first."""
    sources: dict[str, Review | Report] = {**state.current_reviews, **reports_of_tree(state)}
    found = [
        AgentFinding(phase, _standing(state, phase, finding), finding)
        for phase, result in sources.items()
        for finding in result.findings
    ]
    return sorted(found, key=lambda one: list(_ACTIONS).index(one.finding.recommended_action))


def reports_of_tree(state: State) -> dict[str, Report]:
    calls = {**state.progress.done, **state.judged}
    return {name: called.result for name, called in calls.items() if isinstance(called.result, Report)}


def _standing(state: State, phase: str, finding: Finding) -> str:
    if finding.recommended_action != "pause_for_human" and is_non_goal(finding, state.job.issue.non_goals):
        return "Out of scope"
    given_to_coder = phase in state.progress.done and finding.recommended_action == "fix_now"
    return "Given to the coder" if given_to_coder else _ACTIONS[finding.recommended_action]
