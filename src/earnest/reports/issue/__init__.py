"""An issue's report, which is also its pull request's body. It is written for the person who must merge.

Each section limits its own size, so that the whole fits the smallest body that a forge takes (64 kB).
"""

from collections.abc import Sequence

from earnest.core.criterion_status import CriterionStatus, criterion_statuses
from earnest.core.state import State
from earnest.core.steps import Ending
from earnest.reports import evidence as evidence_report
from earnest.reports.files import files_markdown
from earnest.reports.issue.agents import claims, coders_summary, open_findings, other_findings
from earnest.reports.issue.challenges import challenge_places, challenges
from earnest.reports.issue.conversation import answers, assumptions, questions, unmet_requests
from earnest.reports.issue.criteria import criteria_places, criteria_table
from earnest.reports.issue.last_failure import last_failure
from earnest.reports.issue.not_checked import not_checked
from earnest.reports.issue.opening import opening
from earnest.reports.issue.provenance import provenance
from earnest.reports.layout import bullets, folded, paragraphs, section
from earnest.reports.places import places_markdown, places_of
from earnest.text.markdown_escaping import escape_block


def issue_report(state: State, ending: Ending) -> str:
    criteria, evidence = criterion_statuses(state), state.current_evidence
    stat = evidence.diffstat if evidence else None
    sections = [
        opening(state, ending),
        questions(state, ending),
        unmet_requests(state, ending),
        section("Open findings", open_findings(state)),
        assumptions(state, ending),
        last_failure(state, ending),
        section("What changed", paragraphs(coders_summary(state), files_markdown(stat))),
        section("Where to look", _where_to_look(state, criteria)),
        section("Plan", _plan(state, ending)),
        section("Acceptance criteria", criteria_table(criteria, evidence)),
        _evidence(state),
        section("Challenges", challenges(state)),
        section("Other findings", other_findings(state)),
        answers(state, ending),
        section("Not checked", _not_checked(state) if ending.state != "planned" else ""),
        claims(state),
        folded("How it was made", bullets(provenance(state, ending))),
    ]
    return paragraphs(*sections) + "\n"


def _where_to_look(state: State, criteria: Sequence[CriterionStatus]) -> str:
    reasons = {
        change.test: f"The reviewer holds that {change.criterion} calls for this."
        for review in state.current_reviews.values()
        for change in review.accepted_test_changes
    }
    evidence = state.current_evidence
    subjects = [finding.subject for finding in evidence.to_justify] if evidence else []
    remarks = {s: reasons.get(s) or reasons.get(s.partition("[")[0], "") for s in subjects}
    further = [*challenge_places(state), *criteria_places(criteria, evidence)]
    return places_markdown(places_of(evidence, further, remarks))


def _plan(state: State, ending: Ending) -> str:
    is_the_result = ending.state == "planned" or ending.reason == "QUESTIONS"
    return escape_block(state.plan.plan) if state.plan and is_the_result else ""


def _evidence(state: State) -> str:
    evidence = state.current_evidence
    if evidence is None:
        return ""
    body = paragraphs(
        evidence_report.meaning(evidence),
        f"Earnest ran the checks itself on commit `{evidence.head}`:",
        evidence_report.runs_markdown(evidence),
        evidence_report.reproduce_markdown(evidence),
    )
    return section(f"Evidence: {evidence_report.verdict_in_words(evidence)}", body)


def _not_checked(state: State) -> str:
    evidence = state.current_evidence
    by_checks = evidence_report.unchecked_markdown(evidence) if evidence else ""
    return "\n".join(filter(None, [by_checks, bullets(not_checked(state))]))
