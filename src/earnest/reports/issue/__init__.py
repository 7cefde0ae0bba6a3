"""An issue's report, which is also its pull request's body. What a person must look at comes first."""

from earnest.core.state import State
from earnest.core.steps import Ending
from earnest.reports.evidence import evidence_markdown
from earnest.reports.issue.agents import accepted_changes, coders_word, findings, observed, reports_of_tree
from earnest.reports.issue.conversation import answers, assumptions, questions, unmet_requests
from earnest.reports.issue.criteria import criteria_table
from earnest.reports.issue.last_failure import last_failure
from earnest.reports.issue.not_checked import not_checked
from earnest.reports.issue.opening import opening
from earnest.reports.issue.provenance import provenance
from earnest.reports.layout import bullets, section
from earnest.text.markdown_escaping import escape_block


def issue_report(state: State, ending: Ending) -> str:
    evidence = state.current_evidence
    sections = [
        opening(state, ending),
        questions(state, ending),
        unmet_requests(state, ending),
        assumptions(state, ending),
        last_failure(state, ending),
        accepted_changes(state),
        evidence_markdown(evidence, heading_level=3).strip() if evidence else "",
        section("Acceptance criteria", criteria_table(state)),
        section("Findings", bullets(findings(state))),
        section("What the coder says", coders_word(state)),
        *(observed(name, report) for name, report in reports_of_tree(state).items()),
        section(
            "Plan",
            escape_block(state.plan.plan)
            if state.plan and (ending.state == "planned" or ending.reason == "QUESTIONS")
            else "",
        ),
        answers(state, ending),
        section("Not checked", bullets(not_checked(state)) if ending.state != "planned" else ""),
        section("How it was made", bullets(provenance(state))),
    ]
    return "\n\n".join(filter(None, sections)) + "\n"
