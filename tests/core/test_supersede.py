import pytest

from earnest.core import events as ev
from earnest.core.agent_results import Judged, Review
from earnest.core.conversation import Request, with_requests
from earnest.core.issue import Criterion, Issue
from earnest.core.job import Job
from earnest.core.reducer import apply
from earnest.core.supersede import with_supersessions_checked

STATED = (Criterion("AC-1", "One"), Criterion("AC-2", "Two"), Criterion("AC-3", "Three", "comment"))


def history(*steps):
    """Each step is a request's text, or the issue's criteria at a submission."""
    state = None
    for step in steps:
        if isinstance(step, str):
            state = apply(state, ev.Requested(step, "feedback", step, is_criterion=True), 0)
        else:
            state = apply(state, ev.Submitted(Job(Issue("1", "T", criteria=step), "main", steerable=True)), 0)
    return state


@pytest.mark.parametrize(
    ("earlier", "by", "holds"),
    [
        ("AC-1", "R-1", True),
        ("AC-1", "r1", True),
        ("AC-1", "AC-3", True),
        ("R-1", "R-2", True),
        ("R-1", "AC-4", True),
        ("AC-4", "R-2", True),
        ("AC-4", "R-1", False),
        ("AC-1", "AC-2", False),
        ("R-2", "R-1", False),
        ("R-1", "AC-3", False),
        ("R-1", "R-1", False),
        ("AC-1", "R-9", False),
        ("AC-1", None, False),
    ],
)
def test_only_a_persons_later_criterion_supersedes(earlier, by, holds):
    state = history(STATED, "First", (*STATED, Criterion("AC-4", "Added to the issue")), "Second")
    [judged] = with_supersessions_checked(Review((Judged(earlier, "superseded", by=by),)), state).criteria
    assert judged.status == ("superseded" if holds else "pending")


def test_request_ids_pass_over_those_that_the_issue_has_or_gains():
    state = history((Criterion("R-1", "Stated"),), "First")
    assert [c.id for c in state.criteria] == ["R-1", "R-2"]
    state = history(STATED[:1], "First", (Criterion("R-1", "Stated later"),), "Second")
    assert [(c.id, c.text) for c in state.criteria] == [
        ("R-1", "Stated later"),
        ("R-2", "First"),
        ("R-3", "Second"),
    ]


def test_a_planner_cannot_shadow_a_request():
    request = Criterion("R-1", "In French", "request")
    planned = (Criterion("R-1", "Anything", "plan"), Criterion("AC-2", "In French", "plan"))
    assert with_requests(planned, [Request("key", request)]) == (request,)
