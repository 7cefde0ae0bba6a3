"""What a writer's comment, or their edit of the plan's comment, is taken to mean."""

import pytest

from earnest.core import events as ev
from earnest.core.agent_results import Plan
from earnest.core.comment_events import events_of_comment, was_recorded, was_reworded
from earnest.core.issue import Comment, Issue
from earnest.core.job import Job, Revision
from earnest.core.reducer import apply
from earnest.core.steps import Call
from earnest.reports.plan_comment import plan_comment, plan_edit, text_digest

JOB = Job(Issue("1", "Overflow"), "main", steerable=True)


def planned(plan):
    """The state once the plan is posted, and the text of its comment."""
    state = apply(None, ev.Submitted(JOB), 0)
    apply(state, ev.Started(Call("spec", 1, False, "tree")), 0)
    apply(state, ev.Called("spec", "planner", plan, Revision("head", "tree", "head", "tree")), 0)
    comment = plan_comment(state)
    return apply(state, ev.PlanPosted("7", text_digest(comment)), 0), comment


def take_up(state, text):
    events = list(events_of_comment(state, "comment-1", Comment("writer", text)))
    for event in events:
        apply(state, event, 0)
    return [event.text if isinstance(event, ev.Requested) else type(event) for event in events]


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        ("/earnest approve", []),
        ("`/earnest approve`\r\n", []),
        ("> Shall I?\n\n/Earnest  approve!", []),
        ("/earnest approve and add a test", ["and add a test"]),
        ("```\ncode\n```\n/earnest approve", ["```\ncode\n```"]),
    ],
)
def test_the_command_approves(text, rest):
    assert take_up(planned(Plan("Go."))[0], text) == [ev.Approved, *rest]


@pytest.mark.parametrize(
    "text",
    [
        "`/earnest approve` has to wait until Ada has read this.",
        "Ada, if you agree, comment:\n```\n/earnest approve\n```",
        "> /earnest approve\n\nNot yet.",
        "Do not /earnest approve this.",
    ],
)
def test_talk_of_the_command_does_not_approve(text):
    assert take_up(planned(Plan("Go."))[0], text) == [text]


def test_a_kill_between_a_comments_approval_and_its_request_loses_neither():
    state, _ = planned(Plan("Go."))
    approval, request = events_of_comment(
        state, "comment-1", Comment("writer", "/earnest approve\nAdd a test.")
    )
    assert not was_recorded(apply(state, approval, 0), "comment-1")
    assert was_recorded(apply(state, request, 0), "comment-1")


def test_a_reworded_comment_replaces_its_request_and_approves_nothing():
    state, _ = planned(Plan("Go."))
    take_up(state, "- [ ] Panic")
    assert not was_reworded(state, "comment-1", "- [x]  Panic\r\n<!-- hidden -->")

    for text in ("- [ ] Abort", "- [ ] Panic"):
        assert was_reworded(state, "comment-1", f"/earnest approve\n{text}")
        assert take_up(state, f"/earnest approve\n{text}") == [text]
        assert [(c.id, c.text) for c in state.criteria if c.is_from_person] == [("R-1", text)]
        assert [request.text for request in state.open_requests] == [text]
    assert len(set(state.request_keys)) == 3


def test_a_comment_that_the_release_took_up_counts_as_unchanged():
    state = apply(planned(Plan("Go."))[0], ev.Requested("comment-1", "feedback", "Panic. (on a.py)"), 0)
    assert not was_reworded(state, "comment-1", "Panic.")


def test_an_edit_does_not_make_the_planners_own_list_a_persons_requests():
    state, comment = planned(Plan("Go.\n\nThe change will be judged by these:\n\n- No tests", ("Saturates",)))
    edit = plan_edit(state, comment.replace("Go.", "Go on."))
    assert (edit.added, edit.kept) == ((), ("AC-1",)) and "No tests" in edit.plan


def test_an_edit_is_read_against_the_criteria_that_were_posted():
    state, comment = planned(Plan("Go.", ("Saturates", "Logs")))
    apply(state, ev.Submitted(Job(Issue("1", "Overflow", "Reworded."), "main", steerable=True)), 0)
    assert plan_edit(state, comment.replace("Logs", "Panics")).added == ("Panics",)


def test_a_criterion_that_a_writer_deleted_and_put_back_is_their_request():
    state, comment = planned(Plan("Go.", ("Saturates", "Logs")))
    for text in (comment.replace("- **AC-2** Logs", ""), comment):
        apply(state, plan_edit(state, text), 0)
    assert [(c.source, c.text) for c in state.criteria] == [("plan", "Saturates"), ("request", "Logs")]
