"""The core's small decisions, one at a time."""

import pytest

from earnest.core.agent_results import Finding, Judged, Plan, Review, Work
from earnest.core.effort import escalated
from earnest.core.events import Failed
from earnest.core.failures import Failure
from earnest.core.issue import Comment, Criterion, Issue
from earnest.core.job import Job
from earnest.core.options import Options
from earnest.core.phase_selection import select_phases
from earnest.core.phases import BUILT_IN, Phase, PhaseRegistry
from earnest.core.result_schema import parse_result, schema_of
from earnest.core.retry import after_failure
from earnest.core.review_verdict import aligned_with_criteria, is_non_goal, verdict
from earnest.core.state import Attempts
from earnest.core.steps import Ending, Wait
from earnest.errors import EarnestError


def test_the_registry_refuses_duplicates_and_lists_what_it_knows():
    with pytest.raises(EarnestError, match="Two phases are named 'qa'"):
        PhaseRegistry([*BUILT_IN, Phase("qa", "review", "reviewer", "review")])
    with pytest.raises(EarnestError, match="spec, security-review, testgen, exec"):
        PhaseRegistry()["deploy"]


def test_effort_rises_one_level_from_high_when_unset_and_stops_at_max():
    assert [escalated(effort) for effort in (None, "low", "max")] == ["xhigh", "medium", "max"]


@pytest.mark.parametrize(
    ("statuses", "findings", "expected"),
    [
        (["met", "pending", "not_met"], 1, "AC_NOT_MET"),
        (["met", "pending"], 1, "NEEDS_VERIFICATION"),
        (["met"], 1, "AC_MET_BUT_NOT_A_PLUS"),
        (["met"], 0, "READY_FOR_MERGE"),
    ],
)
def test_verdicts(statuses, findings, expected):
    assert (
        verdict([Review(tuple(Judged("AC-1", s) for s in statuses), (Finding("x"),) * findings)]) == expected
    )


def test_a_review_that_contradicts_itself_counts_at_its_worst():
    said = Review((Judged("ac1", "met"), Judged("AC-1", "not_met"), Judged("AC-9", "not_met")))
    review = aligned_with_criteria(said, (Criterion("AC-1", "x"),))
    assert review.criteria == (Judged("AC-1", "not_met"),) and "AC-9" in review.findings[0].description


@pytest.mark.parametrize(
    ("finding", "expected"),
    [
        (Finding("Foreign currencies are rounded"), True),
        (Finding("Foreign currencies are rounded", non_goal=False), False),
        (Finding("Currencies should be shown with that"), False),
    ],
)
def test_a_finding_is_out_of_scope_by_its_own_word_or_by_two_shared_words(finding, expected):
    assert is_non_goal(finding, ("Should work with foreign currencies",)) == expected


def test_results_are_checked_but_a_coder_need_not_report():
    assert parse_result(Work, {"summary": 7}) == parse_result(Work, None) == Work()
    assert parse_result(Work, {"gave_up": True}).gave_up
    with pytest.raises(EarnestError, match=r"criteria\[0\].status"):
        parse_result(Review, {"criteria": [{"id": "AC-1", "status": "great"}]})
    assert schema_of(Review)["required"] == ["criteria"] and "$ref" not in str(schema_of(Review))


MARKER = '<!-- EARNEST_SPEC: {"phases": ["testgen"]} -->'
PROSE = "## Recommended Workflow\n\n**Phases:** exec → verify → dance → qa"


@pytest.mark.parametrize(
    ("planned", "comments", "chat", "source", "added"),
    [
        (("verify",), [MARKER], "", "spec", "verify"),
        (("dance",), [MARKER, PROSE], "", "marker", "testgen"),
        ((), [f"`{MARKER}`", PROSE], "", "comment-prose", "verify"),
        ((), ["<!-- EARNEST_SPEC: {oops} -->"], PROSE, "chat", "verify"),
        ((), [], "", "labels", "test"),
    ],
)
def test_phases_come_from_the_first_usable_source(planned, comments, chat, source, added):
    issue = Issue("1", "T", labels=("UI",), comments=tuple(Comment("writer", text) for text in comments))
    route = select_phases(Job(issue, "main"), Plan("Go.", phases=planned), chat)
    assert (route.source, set(route.phases)) == (source, {"spec", "exec", "test", "qa", added})


def after(kind, times, resets_at=None, waits=(), **options):
    attempts = Attempts()
    for _ in range(times):
        attempts.note(Failed(Failure(kind, "", resets_at)), 1000)
    return after_failure(attempts, Options(**options), None, list(waits))


def test_a_rate_limit_backs_off_and_then_halts_with_a_due_time():
    assert [after("rate_limit", n) for n in (1, 2)] == [Wait(1005), Wait(1010)]
    assert after("rate_limit", 1, resets_at=1090) == Wait(1090)
    assert after("rate_limit", 3) == Ending("halted", "USAGE_LIMIT", resume_at=1660)


def test_an_outage_backs_off_and_then_fails():
    assert [after("outage", n) for n in (2, 3)] == [Wait(1010), Ending("failed", "outage")]
    assert after("outage", 1, retry=False) == Ending("failed", "outage")


def test_a_window_is_waited_for_only_within_the_issues_minutes():
    halt = Ending("halted", "USAGE_LIMIT", resume_at=1600)
    assert after("usage_limit", 1, 1540, auto_wait=10) == Wait(1600, for_window=True)
    assert after("usage_limit", 1, 1540, auto_wait=10, waits=[1]) == halt
    assert after("usage_limit", 1, 1540, auto_wait=10, retry=False) == halt
