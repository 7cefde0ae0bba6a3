import pytest

from earnest.core.failures import Failure
from earnest.core.issue import Criterion, Issue
from earnest.triage.model import Assessment, criteria_warnings, triage


def issue(name, *criteria, **more):
    texts = criteria or ["The total is 7"]
    return Issue(
        name, "Title", criteria=tuple(Criterion(f"AC-{n}", t) for n, t in enumerate(texts, 1)), **more
    )


def proceed(*files, **more):
    return Assessment("proceed", "Clear.", files=files, **more)


@pytest.mark.parametrize(
    ("text", "is_vague"),
    [
        ("Errors are handled properly", True),
        ("The page loads fast", True),
        ("The page loads fast: within 200 ms", False),
        ("`improve()` returns the list", False),
        ("Breakfast is on the menu", False),
    ],
)
def test_a_criterion_is_vague_when_no_test_could_show_it(text, is_vague):
    assert [warning.kind for warning in criteria_warnings(issue("1", text))] == ["vague_criterion"] * is_vague


def test_a_large_issue_and_one_without_criteria_get_warnings():
    answers = {"1": proceed(*(f"part{n}/a.py" for n in range(13))), "2": proceed("a.py")}
    large, bare = triage([issue("1", *"abcdefghi"), Issue("2", "Title")], answers, None).issues
    assert [w.detail for w in large.warnings] == [
        "It is large: 9 criteria, 13 files, 13 folders. Consider splitting it."
    ]
    assert [warning.kind for warning in bare.warnings] == ["no_criteria"]


def test_issues_with_files_in_common_are_chained_with_what_they_depend_on():
    issues = [
        issue("1"),
        issue("2", depends_on=("4",)),
        issue("3"),
        issue("4"),
        issue("5", depends_on=("3",)),
    ]
    answers = {
        "1": proceed("./a.py"),
        "2": proceed("a.py"),
        "3": proceed("b"),
        "4": proceed(),
        "5": proceed("b"),
    }
    result = triage(issues, answers, None)
    assert result.commands == ("earnest run 3 5", "earnest run --chain 1 4 2")
    assert [triaged.overlaps for triaged in result.issues] == [{"2": ["a.py"]}, {"1": ["a.py"]}, {}, {}, {}]


def test_an_overlap_that_an_agent_names_holds_both_ways_and_only_within_the_set():
    result = triage([issue("1"), issue("2")], {"1": proceed(overlaps=("#2", 1, 99)), "2": proceed()}, None)
    assert [triaged.overlaps for triaged in result.issues] == [{"2": []}, {"1": []}]
    assert result.commands == ("earnest run 1 2",)


def test_what_depends_on_an_issue_that_cannot_proceed_is_left_out_of_the_command():
    issues = [issue("1"), issue("2", depends_on=("1",)), issue("3", path="/my issues/3.md")]
    result = triage(issues, {"1": Failure("timeout"), "2": proceed(), "3": proceed()}, "develop")
    assert result.commands == ("earnest run --base develop '/my issues/3.md'",)
    assert [warning.kind for warning in result.issues[1].warnings] == ["dependency"]
