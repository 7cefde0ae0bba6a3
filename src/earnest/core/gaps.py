"""Builds gaps: the problems that the coder must fix before a tree can be delivered."""

from collections.abc import Iterable

from earnest.core import gate
from earnest.core.agent_results import Finding, Report, Review
from earnest.core.evidence import SPECIAL_CASED, Evidence, Observation
from earnest.core.review_verdict import to_fix, unaccepted_changes
from earnest.core.state import State
from earnest.core.steps import Gap

_REQUEST_SUBJECTS = {
    "ci": "CI failed on the pull request",
    "feedback": "A reviewer commented on the pull request",
}


def from_evidence(evidence: Evidence) -> tuple[Gap, ...]:
    found = [Gap(f"{f.subject} ({f.kind})", f.detail) for f in evidence.of_severity("failure")]
    output = [Gap(f"Check {c.name}: {c.summary}", c.output) for c in evidence.checks if not c.passed]
    return (*found, *output)


def from_requests(state: State) -> tuple[Gap, ...]:
    asked = {request.key: request for request in state.conversation.requests}

    def subject(key: str, kind: str) -> str:
        if request := asked.get(key):
            return f"{request.criterion.id} is a new request from {request.author or 'the maintainer'}"
        return _REQUEST_SUBJECTS[kind]

    return tuple(Gap(subject(request.key, request.kind), request.text) for request in state.open_requests)


def from_preparation(state: State) -> tuple[Gap, ...]:
    """The serious findings of the phases that read the plan."""
    reports = [(c.phase, c.result) for c in state.progress.done.values() if isinstance(c.result, Report)]
    return tuple(gap for phase, report in reports for gap in _from_findings(state, phase, report.findings))


def from_judgements(state: State, evidence: Evidence) -> tuple[Gap, ...]:
    """Every objection to this tree, whichever phase or earlier run raised it."""
    gaps: list[Gap] = []
    for phase, called in state.judged.items():
        if isinstance(called.result, Report):
            gaps += _from_findings(state, phase, called.result.findings)
        elif isinstance(called.result, Review):
            gaps += _from_review(state, phase, called.result, evidence)
    return tuple(dict.fromkeys(gaps))


def from_review_findings(state: State) -> tuple[Gap, ...]:
    """What the reviews of this tree want fixed, besides the criteria."""
    reviews = state.current_reviews.items()
    return tuple(gap for phase, review in reviews for gap in _from_findings(state, phase, review.findings))


def denials(state: State) -> str:
    """The tool calls that the last coder was not allowed, which may be why a gap is still open."""
    return f"The coder was denied: {'; '.join(state.round.denied)}."


def _from_unaccepted(finding: Observation) -> Gap:
    if finding.kind == SPECIAL_CASED:
        return Gap(f"{finding.subject} is fitted to the tests, and must work for any input", finding.detail)
    return Gap(f"{finding.subject} was changed, and no criterion calls for that", finding.detail)


def _from_review(state: State, phase: str, review: Review, evidence: Evidence) -> list[Gap]:
    lacking = {"not_met": "is not met"}
    if gate.demands_proof(state, phase):
        lacking["pending"] = "is not shown to be met"
    texts = {criterion.id: criterion.text for criterion in state.criteria}
    gaps = [
        Gap(f"{judged.id} {lacking[judged.status]}: {texts[judged.id]}", judged.evidence)
        for judged in review.criteria
        if judged.status in lacking
    ]
    gaps += map(_from_unaccepted, unaccepted_changes(evidence, review, state.criteria))
    # Findings alone start a fix only under a-plus. If a fix is needed anyway, they are included.
    if gaps or gate.demands_fixes(state, phase):
        gaps += _from_findings(state, phase, review.findings)
    return gaps


def _from_findings(state: State, phase: str, findings: Iterable[Finding]) -> list[Gap]:
    serious = to_fix(findings, state.job.issue.non_goals)
    return [Gap(f"Found by {phase}: {finding.description}", finding.evidence) for finding in serious]
