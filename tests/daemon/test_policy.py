import pytest

from earnest.core import events as ev
from earnest.core.issue import Issue
from earnest.core.job import Job, Parent, PullRequest
from earnest.core.reducer import apply
from earnest.core.steps import Ending
from earnest.core.summary import Summary
from earnest.daemon.policy import (
    AskForPerson,
    Continue,
    ForgeSnapshot,
    Start,
    awaited,
    awaits_start,
    is_watched,
    next_action,
)

ISSUE = Issue("1", "Greet by name")
JOB = Job(ISSUE, "main")
BY_DAEMON, BY_PERSON = ev.Submitted(JOB, unattended=True), ev.Submitted(JOB)
DELIVERED = ev.Ended(Ending("ready"), pr=PullRequest(2, "https://forge.test/2"))
RED = ev.Requested("job-1", "ci", "exit 1")
REMARK = ev.Requested("comment-1", "feedback", "Be kinder")
NOW = 1000


def ended(*ending, **more):
    return ev.Ended(Ending(*ending, **more))


def move(*events, now=NOW, max_rounds=5, issue=None, reworded=False, **seen):
    """`issue` is the text of one that has the label."""
    state = None
    for event in events:
        state = apply(state, event, NOW)
    to_start = issue if awaits_start(state, reworded) else None
    return next_action(state, ForgeSnapshot(labelled=bool(issue), issue=to_start, **seen), max_rounds, now)


def test_a_new_issue_starts_only_if_its_label_vouches_for_it():
    assert move(issue=ISSUE) == Start(ISSUE)
    assert move() is None


def test_an_interrupted_issue_goes_on_unless_a_person_stopped_it():
    assert move(BY_DAEMON) == Continue()
    assert move(BY_PERSON, issue=ISSUE) == Continue()
    assert move(BY_PERSON) is None
    assert move(BY_DAEMON, ev.MessageSent("a", "abort"), issue=ISSUE, reworded=True, requests=(RED,)) is None


def test_a_usage_limit_is_waited_out_in_silence_whatever_else_happens():
    halted = (BY_DAEMON, DELIVERED, BY_DAEMON, ended("halted", "USAGE_LIMIT", resume_at=NOW + 60))
    assert move(*halted, requests=(RED,)) is None
    assert move(*halted, now=NOW + 60) == Continue()


def test_a_limit_that_outlasts_its_resumes_needs_a_person():
    assert move(*[BY_DAEMON, ended("halted", "USAGE_LIMIT", resume_at=1)] * 3) == AskForPerson("stopped")


@pytest.mark.parametrize(
    "ending",
    [("blocked", "MAX_ITERATIONS"), ("failed", "timeout"), ("failed", "auth"), ("halted", "BILLING")],
)
def test_a_stopped_issue_is_tried_again_only_when_its_text_changes(ending):
    assert move(BY_DAEMON, ended(*ending), issue=ISSUE, now=NOW + 10**6) == AskForPerson("stopped")
    assert move(BY_DAEMON, ended(*ending), issue=ISSUE, reworded=True) == Start(ISSUE)


def test_a_failure_of_the_forge_is_retried_three_times_with_growing_pauses():
    attempt = [BY_DAEMON, ended("failed", "pr_creation")]
    assert move(*attempt) == Continue()
    assert [move(*attempt * 2, now=NOW + later) for later in (599, 600)] == [None, Continue()]
    assert [move(*attempt * 3, now=NOW + later) for later in (3599, 3600)] == [None, Continue()]
    assert move(*attempt * 4, now=NOW + 10**6) == AskForPerson("stopped")


def test_a_plan_that_a_person_asked_for_is_carried_out_once_it_is_labelled():
    assert move(BY_PERSON, ended("planned"), issue=ISSUE) == Start(ISSUE)
    assert move(BY_DAEMON, ended("planned"), issue=ISSUE) is None


def test_what_another_tool_left_is_started_anew_unless_it_was_delivered():
    imported = ev.Submitted(Job(ISSUE, "main", imported_from="sequant"))
    assert move(imported, ended("blocked"), issue=ISSUE) == Start(ISSUE)
    assert move(imported, ended("blocked")) is None
    assert move(imported, DELIVERED, issue=ISSUE, reworded=True, requests=(RED,)) is None


def test_a_base_that_a_person_chose_is_followed_except_in_a_stack():
    assert move(BY_DAEMON, DELIVERED, pull_base="main") is None
    assert move(BY_DAEMON, DELIVERED, pull_base="develop") == Continue(new_base="develop")
    assert move(ev.Submitted(Job(ISSUE, "main", stack=("0", "1"))), DELIVERED, pull_base="parent") is None


def test_a_request_is_handled_once():
    assert move(BY_DAEMON, DELIVERED, requests=(RED, REMARK)) == Continue((RED, REMARK))
    handled = (BY_DAEMON, DELIVERED, RED, BY_DAEMON, DELIVERED)
    assert move(*handled, requests=(RED, REMARK)) == Continue((REMARK,))
    assert move(*handled, requests=(RED,)) is None


def test_a_request_recorded_just_before_a_crash_is_still_worked_on():
    assert move(BY_DAEMON, DELIVERED, RED, requests=(RED,), max_rounds=1) == Continue()


def test_requests_that_come_together_are_one_round_and_a_person_can_allow_more():
    history = (BY_DAEMON, DELIVERED, RED, REMARK, BY_DAEMON, DELIVERED)
    later = (ev.Requested("comment-2", "feedback"),)
    assert move(*history, requests=later, max_rounds=2) == Continue(later)
    assert move(*history, requests=later, max_rounds=1) == AskForPerson("rounds")
    assert move(*history, BY_PERSON, DELIVERED, requests=later, max_rounds=1) == Continue(later)


def test_past_the_limit_on_spend_no_request_starts_a_round():
    spent = (BY_DAEMON, DELIVERED, RED, BY_DAEMON, ended("halted", "COST_BUDGET"))
    assert move(*spent, requests=(REMARK,)) == AskForPerson("spend")


def test_a_delivered_child_follows_its_parent_and_a_blocked_one_is_not_bought_again():
    before, after = (ev.DependenciesResolved((Parent("0", "parent", head),)) for head in ("abc", "def"))
    assert move(BY_DAEMON, before, DELIVERED, placed=before) is None
    assert move(BY_DAEMON, before, DELIVERED, placed=after) == Continue()
    assert move(BY_DAEMON, before, DELIVERED, placed=ev.DependenciesResolved(blocked_by=("0",))) is None
    assert move(BY_DAEMON, before, ended("blocked", "GAVE_UP"), placed=after) == AskForPerson("stopped")


def test_an_issue_that_only_its_parent_blocked_goes_on_once_that_is_delivered():
    held_up = ev.DependenciesResolved(blocked_by=("0",))
    blocked = (BY_DAEMON, held_up, ended("blocked", "DEPENDENCY"))
    assert move(*blocked, placed=held_up) == AskForPerson("stopped")
    assert move(*blocked, placed=ev.DependenciesResolved((Parent("0", "parent", "abc"),))) == Continue()


def test_an_issue_waits_for_parents_that_are_running_or_labelled_and_undelivered():
    states = {"1": "running", "2": "blocked", "3": "blocked", "4": "ready"}
    known = {issue: Summary(issue, "", state) for issue, state in states.items()}
    assert awaited("123456", known, labelled={"2", "4", "5"}) == ["1", "2", "5"]


def test_what_a_person_ran_without_label_or_pull_request_is_left_alone():
    blocked = Summary("1", "", "blocked")
    assert not is_watched(blocked, "earnest")
    assert is_watched(blocked._replace(labels=("Earnest",)), "earnest")
    assert is_watched(blocked._replace(pr="https://forge.test/2"), "earnest")
    assert not is_watched(blocked._replace(state="merged", pr="https://forge.test/2"), "earnest")
