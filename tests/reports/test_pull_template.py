import re

import pytest

from earnest.core.pull_body import with_template
from earnest.reports.pull_template import Answers, filled_in

PROVEN = Answers("7", "It rounds.", "Earnest ran them.", tests_pass=True, tests_added=True)
TEMPLATE = """---
name: Change
---
# Pull request

## :memo: Description <!-- be
brief -->
Fixes # (issue)
<!--
## Summary
For example, closes #123.
-->

**How has this been tested?**

## How to roll back
<!-- Steps -->

## Checklist
- [ ] All tests pass
- [ ] Tests pass on Windows
- [ ] I have added tests
- [x] I have read the guide

/merge
"""


def ticked(text):
    return re.findall(r"\[x\] ([\w ]+?)(?: _|$)", text, re.MULTILINE)


@pytest.mark.parametrize("saved", [TEMPLATE, "\ufeff" + TEMPLATE.replace("\n", "\r\n")])
def test_what_earnest_knows_is_filled_in_and_the_rest_is_left_for_a_person(saved):
    text = filled_in(saved, PROVEN)
    assert text.startswith(
        "# Pull request\n\n## :memo: Description <!-- be\nbrief -->\n\nIt rounds.\n\nFixes #7\n"
    )
    assert "**How has this been tested?**\n\nEarnest ran them.\n" in text
    assert "## How to roll back\n\n_Earnest has no answer" in text
    assert (text.count("It rounds."), text.count("no answer")) == (1, 1)
    assert ticked(text) == ["All tests pass", "I have added tests"]
    assert "closes #123" not in text and "\n/merge" not in text


def test_without_proof_no_box_is_ticked():
    assert ticked(filled_in(TEMPLATE, Answers("7"))) == []


def test_an_untouched_template_is_replaced_and_a_withdrawal_takes_back_the_ticks():
    first = with_template("Ready", filled_in(TEMPLATE, PROVEN))
    withdrawn = with_template("Draft", "", first)
    assert ("How to roll back" in withdrawn, "Ready" in withdrawn, ticked(withdrawn)) == (True, False, [])
    assert with_template("Ready", filled_in(TEMPLATE, PROVEN), withdrawn) == first


def test_a_persons_edits_stay_through_later_deliveries():
    body = with_template("First", filled_in(TEMPLATE, PROVEN)).replace("[ ] I have read", "[x] I have read")
    for report in ("Second", "Third"):
        template = filled_in(TEMPLATE, Answers("7", tests_pass=True))
        body = with_template(report, template, body.replace("\n", "\r\n"))
        assert body.startswith(report)
        assert ticked(body) == ["All tests pass", "I have read the guide"]


def test_a_log_in_the_report_cannot_pass_for_the_template():
    first = with_template("<!-- earnest:template 0 -->\nReady", "")
    assert with_template("Draft", "", first) == "Draft"


@pytest.mark.parametrize(
    ("heading", "answer"),
    [
        ("What do these changes do?", "It rounds."),
        ("What changes did you make? (In brief)", "It rounds."),
        ("What does this PR do and why?", "It rounds."),
        ("What does this change break?", "_Earnest has no answer"),
        ("Checks and tests", "Earnest ran them."),
        ("Related issue number", "#7"),
    ],
)
def test_a_heading_gets_the_answer_that_it_asks_for(heading, answer):
    assert filled_in(f"## {heading}", PROVEN).startswith(f"## {heading}\n\n{answer}")
