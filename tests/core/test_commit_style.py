import pytest

from earnest.core.agent_results import Work
from earnest.core.commit_message import commit_message
from earnest.core.commit_style import headline, style_of
from earnest.core.issue import Issue
from earnest.core.phases import PhaseRegistry

TYPED = ["feat(cart): add baskets", "fix: round prices", "docs: explain totals", "Release 1.0"]
BY_ISSUE = ["feat(#1): Add baskets", "fix(#2): Round prices", "fix(#3): Keep cents"]
PLAIN = ["Add baskets", "Round prices", "fix: keep cents", "Explain totals"]
AREAS = ["cart: add baskets", "prices: round", "docs: explain totals"]


@pytest.mark.parametrize(
    ("history", "title", "labels", "expected"),
    [
        (TYPED, "fix(cart): apply the discount", ["enhancement"], "fix(cart): apply the discount"),
        (TYPED, "Feat!: drop the old API", [], "feat!: drop the old API"),
        (TYPED, "Apply the discount", ["area/cart", "kind/bug"], "fix: apply the discount"),
        (TYPED, "Apply the discount", ["docs", "Type: Bug 🐛"], "fix: apply the discount"),
        (TYPED, "Explain totals", ["C-documentation"], "docs: explain totals"),
        (TYPED, "Apply the discount", ["not a bug", "needs tests"], "feat: apply the discount"),
        (TYPED, "[Bug]: HTTP errors are lost", [], "fix: HTTP errors are lost"),
        (TYPED, "🚀 Feature request - Coupons", ["bug"], "feat: coupons"),
        (TYPED, "cart: Apply the discount", ["bug"], "fix(cart): apply the discount"),
        (TYPED, "[cart] Apply it", [], "feat: [cart] Apply it"),
        (BY_ISSUE, "Apply the discount", ["bug"], "fix(#7): Apply the discount"),
        (BY_ISSUE, "fix(cart): apply it", [], "fix(cart): apply it"),
        (["Start"], "Apply\nthe discount", [], "feat(#7): Apply the discount"),
        (PLAIN, "Apply the discount", ["bug"], "Apply the discount"),
        (PLAIN, "fix(cart): apply the discount", [], "Apply the discount"),
        (PLAIN, "fix: getTotal rounds down", [], "getTotal rounds down"),
        (PLAIN, "Bug: Totals are wrong", [], "Totals are wrong"),
        (AREAS, "docs: explain coupons", [], "docs: explain coupons"),
        (AREAS, "fix: keep cents", [], "keep cents"),
    ],
)
def test_a_title_takes_the_style_of_the_history(history, title, labels, expected):
    assert headline(Issue("7", title, labels=tuple(labels)), title, style_of(history)) == expected


@pytest.mark.parametrize(
    ("history", "phase", "subject", "expected"),
    [
        (TYPED, "exec", "Round the total", "fix: round the total"),
        (TYPED, "exec", "feat(cart): round the total", "fix(cart): round the total"),
        (TYPED, "loop", "test: cover cents", "test: cover cents"),
        (PLAIN, "exec", "fix: round the total", "Round the total"),
        (AREAS, "exec", "cart: round the total", "cart: round the total"),
    ],
)
def test_so_does_the_coders_subject(history, phase, subject, expected):
    issue, work = Issue("7", "Totals", labels=("bug",)), Work("Done.", commit_subject=subject)
    message = commit_message(issue, PhaseRegistry()[phase], work, style_of(history), is_whole_change=False)
    assert message.split("\n")[0] == expected
