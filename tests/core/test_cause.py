import pytest

from earnest.core import events as ev
from earnest.core.evidence import Evidence, Observation
from earnest.core.readiness import delivery_ending
from tests.support.stories import Story, journal_of

NO_DIFF = {"state": "blocked", "reason": "LOOP_NO_DIFF", "detail": "The coder changed nothing."}
SYNTAX = 'E     File "shop.py", line 2\nE       def total(\nE   SyntaxError: unexpected EOF'


@pytest.fixture
def story(project):
    with journal_of(project) as journal:
        yield Story(journal).call("spec").call("exec")


def found(story, verdict, *findings):
    observations = tuple(Observation(*finding) for finding in findings)
    return story.add(ev.Checked(Evidence(verdict, "base", "head", findings=observations)))


def cause(story):
    return story.journal.summaries.of("1").detail


@pytest.mark.parametrize(
    ("finding", "said"),
    [
        (
            ("test_failing", "failure", "test_a.py::test_sum", "assert 1 == 2\n +  where 1 = f()"),
            "Failing test: test_a.py::test_sum (assert 1 == 2).",
        ),
        (
            ("test_failing", "failure", "test_a.py", SYNTAX),
            "Failing test: test_a.py (SyntaxError: unexpected EOF).",
        ),
        (
            ("secret", "failure", "app.py:3", "A key is added in commit 1a. Take it out."),
            "Secret: app.py:3 (A key is added in commit 1a).",
        ),
    ],
)
def test_what_the_coder_did_not_fix_comes_first(story, finding, said):
    assert cause(found(story, "failed", finding).end(**NO_DIFF)) == f"{said} The coder changed nothing."


def test_a_rejection_names_its_criterion(story):
    story.check().call("qa", status="not_met").end("blocked", "MAX_ITERATIONS", detail="AC-1")
    assert cause(story) == "AC-1 is not met: Greet by name. No iteration is left."


def test_doubts_that_are_not_named_are_counted(story):
    changed = [("test_changed", "review", f"test_{n}") for n in range(8)]
    found(story, "needs_review", *changed).end("needs_review", "TESTS_CHANGED", detail="Look.")
    assert cause(story) == "Changed expectation: test_0. Changed expectation: test_1. And 6 more."
    assert delivery_ending(story.history.state).detail.endswith("test_3, test_4 and 3 more.")


def test_an_ending_that_says_it_all_is_kept(story):
    assert cause(story.check("failed").end("blocked", "GAVE_UP", detail="No such API.")) == "No such API."
