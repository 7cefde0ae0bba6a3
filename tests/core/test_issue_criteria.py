"""Which checkboxes are criteria, what comments add, and what a stored issue keeps."""

import pytest
from msgspec.structs import replace

from earnest.core.issue import Comment, Criterion
from earnest.core.issue_parser import as_first_read, parse_issue

REPORT = "### What went wrong\n\nThe full price is due.\n\n"

NOT_TASKS = {
    "pledges": "### Before you file\n\n- [x] Looked for duplicates\n- [x] One problem only",
    "pledges left unticked": "- [ ] I've gone through the FAQ\n- [ ] I have tried a clean install",
    "pledges as orders": "### Validations\n\n- [x] Update to the latest version\n- [x] Read our guide",
    "pledges called tasks": "### Do these tasks first\n\n- [x] I have searched the tracker",
    "an offer": "### Helping out\n\n- [ ] I would be glad to open a pull request",
    "a choice": "### Sort of change\n\n- [x] Something new\n- [ ] Something altered",
    "a choice left blank": "### Browsers\n\n- [ ] Firefox\n- [ ] Safari",
    "a survey": "Where did you see it?\n- [x] On the phone\n- [ ] On the desktop",
    "what to include": "- [ ] a short description of the fault\n- [ ] the output of `shop --version`",
    "Chinese pledges": "### 检查\n\n- [x] 我已经搜索过现有的问题",
}
TASKS = {
    "no heading": "- [ ] The total is rounded\n- [x] Zero is allowed",
    "any heading": "## Totals\n- [ ] The total is rounded\n- [ ] Zero is allowed",
    "a checklist": "## Checklist\n- [x] Add the rounding\n- [ ] Update the manual",
    "one word each": "## To do\n- [x] Rounding\n- [ ] Manual",
    "user stories": "- [ ] I can pay with a voucher\n- [ ] I am taken to the receipt",
    "words that forms use too": "- [ ] Remove duplicates from the basket\n- [ ] Reproduce it in a test",
    "a question": "## What needs to be done?\n- [ ] Rounding\n- [ ] The manual",
    "a form's free text": f"{REPORT}### Ideas\n\n- [ ] Round the total\n- [ ] It should allow zero",
    "a form's tasks": f"{REPORT}### Tasks\n\n- [ ] Rounding\n- [ ] The manual",
}


def read(text, *comments, by_writers=True):
    said = [Comment("ada", comment) for comment in comments]
    return parse_issue("7", text, "Title", comments=said, by_writers=said if by_writers else ())


def listed(issue):
    return [(criterion.id, criterion.text, criterion.source) for criterion in issue.criteria]


@pytest.mark.parametrize("before", [REPORT, "It is wrong.\n\n"], ids=["form", "template"])
@pytest.mark.parametrize("name", NOT_TASKS)
def test_a_forms_boxes_are_not_criteria(name, before):
    assert read(before + NOT_TASKS[name]).criteria == ()


@pytest.mark.parametrize("name", TASKS)
def test_a_task_list_is(name):
    issue = read(TASKS[name])
    assert (len(issue.criteria), issue.candidates) == (2, ())


def test_each_list_of_a_form_is_judged_by_itself_and_doubtful_boxes_become_candidates():
    doubtful = "### Wishes\n\n- [ ] Vouchers\n- [ ] Gift cards"
    issue = read("\n\n".join([TASKS["a form's tasks"], NOT_TASKS["pledges"], doubtful]))
    assert [criterion.text for criterion in issue.criteria] == ["Rounding", "The manual"]
    assert issue.candidates == ("Vouchers", "Gift cards")


def test_a_criteria_section_settles_it():
    issue = read(f"{REPORT}### Wishes\n\n- [ ] Vouchers\n\n### Done when\n\n- [x] I have paid")
    assert (listed(issue), issue.candidates) == ([("AC-1", "I have paid", "issue")], ())


OWN = "## Acceptance criteria\n- Sums"
MORE = "One more.\n\n**Acceptance criteria**\n- [ ] Sums\n- [ ] AC-1: Rounds"


def test_a_writers_criteria_follow_the_issues_and_repeat_none():
    assert listed(read(OWN, MORE, "## Akzeptanzkriterien\n- AC-2: Zero")) == [
        ("AC-1", "Sums", "issue"),
        ("AC-2", "Rounds", "comment"),
        ("AC-3", "Zero", "comment"),
    ]


@pytest.mark.parametrize(
    "comment", ["> ## Acceptance criteria\n> - Rounds\n\nNo.", "So far:\n- [x] Rounds", "AC-1: looks fine"]
)
def test_quotations_and_notes_in_a_comment_add_none(comment):
    assert listed(read(OWN, comment)) == [("AC-1", "Sums", "issue")]


def test_a_stored_issue_keeps_its_criteria_until_its_text_changes():
    text = REPORT + NOT_TASKS["pledges"]
    stored = replace(read(text), criteria=(Criterion("AC-1", "Looked for duplicates"),))
    assert as_first_read(read(text), stored) == stored
    assert as_first_read(read(f"{text}\n\nMore."), stored).criteria == ()


def test_only_comments_that_are_new_or_changed_alter_a_stored_issues_criteria():
    stored, later = read(OWN, MORE, by_writers=False), "## Done when\n- Zero"
    assert listed(as_first_read(read(OWN, MORE), stored)) == [("AC-1", "Sums", "issue")]

    stored = as_first_read(read(OWN, MORE, later), stored)
    assert listed(stored) == [("AC-1", "Sums", "issue"), ("AC-3", "Zero", "comment")]
    assert as_first_read(read(OWN, MORE, later), stored) == stored
    assert listed(as_first_read(read(OWN, MORE), stored)) == [("AC-1", "Sums", "issue")]
