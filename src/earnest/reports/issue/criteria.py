"""The report's table of acceptance criteria."""

from earnest.core.readiness import reviews_of_tree
from earnest.core.state import State
from earnest.reports.layout import shortened
from earnest.text.markdown_escaping import escape_inline

_STATUSES = {"met": "✅ met", "not_met": "❌ not met", "pending": "⏳ pending", "superseded": "↪️ superseded"}


def criteria_table(state: State) -> str:
    reviews = reviews_of_tree(state)
    rows = ["| Criterion | Status | Evidence |", "|---|---|---|"]
    for criterion in state.criteria:
        name = f"**{escape_inline(criterion.id)}** {escape_inline(shortened(criterion.text))}"
        said = [
            (phase, c) for phase, review in reviews.items() for c in review.criteria if c.id == criterion.id
        ]
        for phase, judged in said:
            by = f" ({phase})" if len(said) > 1 else ""
            rows.append(
                f"| {name} | {_STATUSES[judged.status]}{by} | {escape_inline(shortened(judged.evidence))} |"
            )
            name = ""
        if not said:
            rows.append(f"| {name} | not reviewed | |")
    return "\n".join(rows)
