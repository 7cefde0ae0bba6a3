import pytest
from hypothesis import given
from hypothesis import strategies as st

from earnest.core.issue_parser import parse_issue
from earnest.errors import EarnestError
from earnest.text.html_comments import hidden_comments, without_comments

URL = "https://forge.test/acme/shop/issues/7"

FORMS = {
    "clean": "## Acceptance criteria\n- [ ] Sums\n- [x] Rounds\n",
    "CRLF": "## Acceptance criteria\r\n\r\n- [ ] Sums\r\n- [ ] Rounds\r\n",
    "colour codes": "\x1b[1m## Acceptance criteria\x1b[0m\n- \x1b[31mSums\x1b[0m\n- Rounds",
    "CR": "## Acceptance criteria\r- Sums\r- Rounds\r",
    "bold": "Why.\n**Acceptance Criteria**\n* Sums\n* Rounds\n\n**Risks**\n* Not this",
    "colon": "Acceptance criteria:\n1) Sums\n2) Rounds\n\nOpen questions:\n- Not this",
    "bare name": "ACCEPTANCE CRITERIA\n+ Sums\n+ Rounds",
    "emoji": "### :white_check_mark: 2. Definition of done (DoD) 🎯\n1. Sums\n2. Rounds\n### Plan\n- No",
    "underlined": "Done when\n---\n- Sums\n- Rounds",
    "HTML heading": "<details>\n<summary><b>Acceptance criteria</b></summary>\n\n- Sums\n- Rounds",
    "no heading": "- Not this\n\nPlease:\n- [ ] Sums\n- [X] Rounds",
    "issue form": "### Checks\n- [x] I have searched the issues\n### Tasks\n- [ ] Sums\n- [ ] Rounds\n"
    "### Acceptance criteria\n\n_No response_",
    "other checkboxes": "## Tasks\n- [ ] Not this\n## Acceptance criteria\nThese hold.\n- Sums\n- Rounds",
    "subheadings": "## Acceptance criteria\n### A\n- Sums\n\n**B**\n- Rounds\n### Notes\n- Not this",
    "boxes under notes": "## AC\n### Details\nWhy.\n- [ ] Sums\n### API\n- [ ] Rounds\n## Tasks\n- [ ] No",
    "struck out": "## AC\n- [ ] ~~Not this~~ (dropped)\n- [ ] Sums\n- [ ] Rounds\n- **AC-3:** ~~Nor this~~",
    "labels under a label": "**Acceptance criteria**\n\n**A**\n- Sums\n\n**B**\n- Rounds",
    "indented": "## Acceptance criteria\n  - [ ] Sums\n    - [ ] Rounds",
    "indented like code": "## Acceptance criteria\n\n    - [ ] Sums\n    - [ ] Rounds",
    "indented under a label": "Acceptance criteria:\n\t- Sums\n\t- Rounds",
    "grouped": "## Acceptance criteria\n- Totals:\n  - [ ] Sums\n  - [ ] Rounds",
    "inside a list": "- Acceptance criteria:\n  - Sums\n  - Rounds\n- Not this",
    "plain lines": "## Acceptance criteria\nSums\nRounds\n\nDepends on #1",
    "pasted bullets": "## Acceptance criteria\n•\u00a0Sums\n• Rounds",
    "no-break spaces": "##\u00a0Acceptance\u00a0criteria\n-\u00a0[\u00a0]\u00a0Sums\n-\u00a0[ ] Rounds",
    "table": "## Acceptance criteria\n| Id | What |\n|---|---|\n| AC-1 | Sums |\n| 2 | Rounds |",
    "quoted": "> **Acceptance criteria**\n> - Sums\n> - Rounds",
    "ids": "- [ ] **AC-1:** Sums\n- [ ] **ac-2** Rounds",
    "ids on lines": "AC-1: Sums\nAC-2 - Rounds",
    "ids as headings": "## Acceptance criteria\n### AC-1: Sums\nWhy.\n\n**AC-2: Rounds**",
    "empty boxes": "## AC\n- [ ] Sums\n- [ ]\n- [ ] <!-- more -->\n- [ ] Rounds <!-- why -->",
    "examples": "## Acceptance criteria\n~~~\n- [ ] no\n~~~\n<!--\n\n- [ ] AC-1: no\n-->\n- Sums\n- Rounds",
    "HTML list": "<h2>Acceptance criteria</h2>\n<ul>\n<li><b>Sums</b></li>\n<li>Rounds\n</ul>",
    "quoted in an item": "## AC\n- [ ] Sums\n  > - [ ] Rounds",
    "German": "## ✅ Abnahmekriterien (Entwurf)\n- Sums\n- Rounds\n### Hinweise\n- Nein",
    "French, without accents": "**CRITERES D’ACCEPTATION :**\n- Sums\n- Rounds",
    "Spanish and English": "## Criterios de aceptación / Acceptance criteria\n1. Sums\n2. Rounds",
    "Russian": "Критерии приемки:\n- Sums\n- Rounds\n\nВопросы:\n- Нет",
    "Chinese": "## 三、验收标准\n1、Sums\n2、Rounds\n## 备注\n- 不",
    "Chinese label": "说明。\n验收标准：\n- Sums\n- Rounds\n\n风险：\n- 不",
    "Japanese": "【受け入れ条件】\n・Sums\n・Rounds",
    "Korean": "##\u3000완료 조건\n- Sums\n- Rounds",
    "Turkish": "## KABUL KRİTERLERİ\n- Sums\n- Rounds",
    "Hindi": "## स्वीकृति मानदंड\n- Sums\n- Rounds",
    "non-goals": "- [ ] Sums\n- [ ] Rounds\n## Non-goals\n- [ ] Not this",
}


def criteria(text):
    return [(criterion.id, criterion.text) for criterion in parse_issue("7", text, "Title").criteria]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_criteria(form):
    assert criteria(FORMS[form]) == [("AC-1", "Sums"), ("AC-2", "Rounds")]


def test_a_criterion_keeps_its_code_its_evidence_and_its_details():
    text = "## AC\n- [ ] `a[0] <!-- b -->` in __init__\n  holds. Evidence: `pytest -k a`\n"
    text += "- Refuses:\n  - 0\n  - -1"
    assert criteria(text) == [
        ("AC-1", "`a[0] <!-- b -->` in __init__ holds. Evidence: `pytest -k a`"),
        ("AC-2", "Refuses: 0; -1"),
    ]


def test_a_scenario_on_several_lines_is_one_criterion():
    assert criteria("## AC\nGiven a cart\nWhen I pay\nThen it is empty") == [
        ("AC-1", "Given a cart When I pay Then it is empty")
    ]


def test_stated_ids_stay_and_no_criterion_is_lost_to_a_repeated_one():
    lines = ["One", "**AC-1: Two** more", "B2: Three", "AC-1: Four", "B2: Three", "**UTF-8** is kept"]
    assert criteria("".join(f"- [ ] {line}\n" for line in lines)) == [
        ("AC-2", "One"),
        ("AC-1", "Two more"),
        ("B2", "Three"),
        ("AC-3", "Four"),
        ("AC-4", "**UTF-8** is kept"),
    ]


@pytest.mark.parametrize(
    "text", ["", "It breaks:\n- here\n- there", "## Acceptance criteria\nTBD", "    - [ ] code"]
)
def test_no_criteria_are_made_up(text):
    assert criteria(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "## Non-Goals\n- Taxes\n## Plan\n- Not this",
        "## Hors périmètre\n- Taxes",
        "対象外：Taxes",
        "**Out of scope:** Taxes",
        "Not in scope\n* [ ] Taxes",
    ],
)
def test_non_goals_are_read(text):
    assert parse_issue("7", text, "Title").non_goals == ("Taxes",)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Some words.\n**Depends on:** #1, #2 (the API) and #03. See #9.", "1 2 3"),
        ("- [ ] blocked by #1 & #2\n- Depends-on: #1", "1 2"),
        ("Depends on:\n- #1 the API\n- [x] #2\n\n## Related\n- #9", "1 2"),
        ("## Dependencies\n#1\n\nNot #9", "1"),
        ("Depends on other/repo#9, https://forge.test/acme/shop/issues/1, [#2](x)", "1 2"),
        ("Depends on https://forge.test/acme/else/issues/9", ""),
        ("```\nDepends on #9\n```\n<!-- Depends on #9 -->\n`Depends on #9`\n\n    Depends on #9", ""),
        ("It no longer depends on #9\nDepends on 9 things\nDepends on `#9`\n~~Depends on #9~~", ""),
    ],
)
def test_dependencies_are_read_from_lines_that_start_by_stating_them(text, expected):
    issue = parse_issue("7", text, "Title", url=URL)
    assert (issue.depends_on, issue.criteria) == (tuple(expected.split()), ())


def test_labels_state_dependencies_too():
    labels = ["depends-on-1", "Depends-On/2", "blocked-by: #3", "depends-on-api"]
    assert parse_issue("7", "Depends on #2", labels=labels).depends_on == ("2", "1", "3")


@pytest.mark.parametrize(
    ("text", "title", "count"),
    [
        ("\ufeff# Fix `total`\n- [ ] Sums", "Fix `total`", 1),
        ("```\n# no\n```\nFix it\n======", "Fix it", 0),
        ("# Acceptance criteria are lost\nSteps:\n- open one", "Acceptance criteria are lost", 0),
        ("Fix it\n\n## Acceptance criteria\n- Sums", "Fix it", 1),
        ("<!-- nothing -->", "7", 0),
    ],
)
def test_the_title_is_the_first_heading_or_the_next_best_thing(text, title, count):
    issue = parse_issue("7", text)
    assert (issue.title, len(issue.criteria)) == (title, count)


def test_hidden_comments_go_and_code_stays():
    code = "`<!-- a -->`\n\n```html\n<!-- a -->\n```\n\n    <!-- a -->\n\n\\<!-- a -->\n\n"
    text = f"{code}x<!-- a -->y\r\n\r\n<div><!--b--></div>\n\n| h |\n|-|\n| <!-- c --> |\n\n<!-- d\n\nopen"
    assert without_comments(text) == f"{code}xy\r\n\r\n<div></div>\n\n| h |\n|-|\n|  |\n\n"
    assert hidden_comments(text) == ["a", "b", "c", "d\n\nopen"]


def test_an_issue_over_a_megabyte_is_refused():
    with pytest.raises(EarnestError, match="Issue 7 is too large"):
        parse_issue("7", "é" * 500_001)


PIECES = [
    "## AC",
    "AC-1: ",
    "- ",
    "[ ] ",
    "x",
    ":",
    "**",
    "\n",
    "\n\n",
    "    ",
    "> ",
    "|",
    "-|",
    "```",
    "<!--",
    "-->",
]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_gives_a_title_and_criteria_with_distinct_ids(text):
    issue = parse_issue("7", text)
    assert issue.title and all(criterion.text for criterion in issue.criteria)
    assert len({criterion.id for criterion in issue.criteria}) == len(issue.criteria)


@pytest.mark.parametrize("opening", ["*a ", "["])
def test_deep_inline_nesting_does_not_overflow_the_stack(opening):
    assert criteria("- [ ] Sums\n\n" + opening * 1500 + "x <!-- y -->" + " a*" * 1500) == [("AC-1", "Sums")]


def nested(depth):
    return "".join("  " * level + f"- [ ] Step {level} holds\n" for level in range(depth))


def test_no_criterion_is_lost_in_or_after_a_deep_list():
    found = [text for _, text in criteria(f"## AC\n{nested(40)}- [ ] The last one <!-- hidden -->")]
    assert found == [*(f"Step {level} holds" for level in range(40)), "The last one"]


def test_as_many_criteria_as_the_limit_allows_are_read_beside_a_long_log():
    log = "```\n" + "| a | b | - [ ] c\n" * 20_000 + "```\n"
    assert len(criteria(log + "".join(f"- [ ] Case {number} holds\n" for number in range(500)))) == 500


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (nested(41), "nested over 40 deep"),
        ("> " * 1500 + "x <!-- y -->", "nested over 40 deep"),
        (
            "".join(f"- [ ] Case {number} holds\n" for number in range(501)),
            "501 criteria, and the limit is 500",
        ),
        ("| a | b |\n|-|-|\n" + "| 1 | 2 |\n" * 20_000, "over 20,000 paragraphs, list items and table cells"),
        ("a <!-- b -->\n" * 10_000, "over 100,000 characters"),
        ("a\n" * 50_001, "over 50,000 lines"),
    ],
    ids=["lists", "quotes", "criteria", "table", "comments", "lines"],
)
def test_past_a_limit_the_issue_is_refused_and_the_limit_named(text, cause):
    with pytest.raises(EarnestError, match=cause) as caught:
        parse_issue("7", text)
    assert caught.value.cause.startswith("Issue 7") and caught.value.fix


def test_a_comment_that_is_too_complex_to_parse_still_loses_what_is_hidden():
    assert without_comments("> " * 99 + "a<!-- b -->c") == "> " * 99 + "ac"
