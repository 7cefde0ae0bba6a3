"""What was last known to be wrong, where work stopped before the newest tree was judged."""

from earnest.core.agent_results import Review
from earnest.core.state import State
from earnest.core.steps import Ending
from earnest.core.summary import DELIVERED
from earnest.reports.evidence import evidence_markdown
from earnest.reports.layout import bullets, paragraphs, section
from earnest.text.markdown_escaping import code_span, escape_inline

_MOST_LISTED = 15
_LONGEST_REASON = 400


def last_failure(state: State, ending: Ending) -> str:
    if ending.state in DELIVERED:
        return ""
    return section("The last known failure", paragraphs(_checks(state), _review(state)))


def _checks(state: State) -> str:
    evidence = state.judgements.evidence
    if evidence is None or evidence.verdict != "failed" or state.current_evidence:
        return ""
    when = f"The checks last ran on commit {code_span(evidence.head[:12])}. Later work is unchecked."
    return f"{when}\n\n{evidence_markdown(evidence, heading_level=4).strip()}"


def _review(state: State) -> str:
    if state.current_reviews or not state.judgements.reviews:
        return ""
    latest = next(reversed(state.judgements.reviews.values())).values()
    reviews = [called.result for called in latest if isinstance(called.result, Review)]
    unmet = [judged for review in reviews for judged in review.criteria if judged.status == "not_met"]
    lines = bullets(
        f"**{escape_inline(judged.id)}** {escape_inline(judged.evidence[:_LONGEST_REASON])}"
        for judged in unmet[:_MOST_LISTED]
    )
    return lines and f"The last reviewer, of an earlier commit, found these unmet:\n\n{lines}"
