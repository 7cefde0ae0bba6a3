import time

import pytest

from earnest.core.events import Ended, Submitted
from earnest.core.steps import Ending
from earnest.journal.journal import Journal
from earnest.journal.stats import Outcomes, Spending, stats
from tests.support.stories import Story

MONDAY, FRIDAY = (time.mktime((2026, 1, day, 12, 0, 0, 0, 0, -1)) for day in (5, 9))


@pytest.fixture
def journal(tmp_path):
    with Journal(tmp_path) as journal:
        yield journal


def by_name(groups):
    return {group.name: group for group in groups}


def test_an_empty_journal_has_no_rates_and_is_not_made(journal):
    assert stats(journal).outcomes == Outcomes()
    assert not journal.database.path.exists()


def test_rates_are_of_the_issues_that_are_finished(journal):
    Story(journal, "1").deliver()
    Story(journal, "2").call("exec").check("failed").call("loop").check().end("needs_review")
    Story(journal, "3").call("exec").end("blocked", "GAVE_UP")
    Story(journal, "4").fail("exec", "timeout").end("failed", "timeout")
    Story(journal, "5").fail("spec", "usage_limit").end("halted", "USAGE_LIMIT")
    Story(journal, "6").begin("spec")
    found = stats(journal)
    assert found.outcomes == Outcomes(6, 4, delivered=2, first_pass=1, success_rate=0.5, first_pass_rate=0.25)
    assert found.spending == Spending(calls=8, failed_calls=2, seconds=86, tokens=880, cost_usd=2)
    assert found.failures == {"timeout": 1, "usage_limit": 1}
    assert found.reasons == {"GAVE_UP": 1, "timeout": 1, "USAGE_LIMIT": 1}
    assert found.states == dict.fromkeys(
        ["ready", "needs_review", "blocked", "failed", "halted", "interrupted"], 1
    )
    assert by_name(found.by_phase)["exec"].spending == Spending(4, 1, 40, 440, 1)
    assert by_name(found.by_phase)["checks"].spending == Spending(seconds=6)
    assert by_name(found.by_executor)["bo"].outcomes == Outcomes(1, 1, 1, 1, 1, 1)


def test_running_a_finished_issue_again_changes_nothing(journal):
    story = Story(journal, at=MONDAY).deliver()
    before = stats(journal)
    story.at = FRIDAY
    story.add(Submitted(story.job)).end()
    assert stats(journal) == before
    assert stats(journal, since=FRIDAY).outcomes.issues == 0


def test_since_counts_only_the_later_calls_but_judges_the_whole_issue(journal):
    Story(journal, "1", at=MONDAY).deliver()
    story = Story(journal, "2", at=MONDAY).call("exec").call("loop")
    story.at = FRIDAY
    story.call("qa").end()
    found = stats(journal, since=FRIDAY)
    assert (found.outcomes, found.spending.calls) == (Outcomes(1, 1, 1, 0, 1, 0), 1)
    days = [(day.name, day.outcomes.issues, day.spending.calls) for day in stats(journal).by_day]
    assert days == [("2026-01-05", 1, 5), ("2026-01-09", 1, 1)]


def test_a_label_narrows_it_whatever_its_case(journal):
    Story(journal, "1", labels=("Bug", "ui")).deliver()
    Story(journal, "2", labels=("ui",)).call("exec").end("blocked", "GAVE_UP")
    assert stats(journal, label="bug").outcomes == Outcomes(1, 1, 1, 1, 1, 1)
    assert {g.name: g.spending.cost_usd for g in stats(journal).by_label} == {"ui": 1, "Bug": 0.75}


def test_a_round_on_the_pull_request_does_not_undo_a_first_pass(journal):
    Story(journal).deliver().call("loop").end().add(Ended(Ending("merged")))
    assert stats(journal).outcomes.first_pass == 1


def test_escalation_is_compared_among_the_issues_that_needed_a_fix(journal):
    Story(journal, "1").deliver()
    Story(journal, "2").call("loop").call("loop", effort="xhigh", escalated_from="unset").end()
    Story(journal, "3").call("loop").call("loop").end("blocked", "MAX_ITERATIONS")
    escalation = stats(journal).escalation
    assert (escalation.escalated.issues, escalation.escalated.success_rate) == (1, 1)
    assert (escalation.not_escalated.issues, escalation.not_escalated.success_rate) == (1, 0)


def test_an_issue_that_was_blocked_and_forced_is_no_first_pass_but_one_that_only_waited_is(journal):
    Story(journal, "1").call("exec").end("blocked", "NO_IMPLEMENTATION").deliver()
    assert (stats(journal).outcomes.delivered, stats(journal).outcomes.first_pass) == (1, 0)
    Story(journal, "2").end("blocked", "DEPENDENCY").deliver()
    assert stats(journal).outcomes.first_pass == 1
