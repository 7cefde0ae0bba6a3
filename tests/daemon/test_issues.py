"""Which issues the daemon takes, and what it does when they stop."""

import time
from pathlib import Path

import pytest

from earnest.errors import EarnestError
from tests.support.daemons import LABEL, once, said
from tests.support.forges.site import CREATE_PULL, TEXT
from tests.support.project import GOOD, error

GIVES_UP = {"say": {"gave_up": "Whose name?"}}


def test_a_blocked_issue_is_told_of_once_and_tried_again_only_when_a_writer_edits_it(gitlab, at_home):
    at_home.script({"exec": [GIVES_UP, GOOD]})
    # The journal keeps this text redacted, which must not pass for an edit.
    number = gitlab.issue(text=f"Fetch https://ada:correct-horse@example.com/names\n\n{TEXT}", by="stranger")
    gitlab.label(number, "earnest")
    gitlab.issue("Not for Earnest")

    first = once(at_home)
    gitlab.comment(number, "Try again, please.", by="stranger")
    second = once(at_home)

    assert (first.exit_code, first.states) == (1, {"1": "blocked"})
    assert (second.exit_code, second.states) == (0, {})
    assert at_home.phases() == ["spec", "exec"]
    [notice] = said(gitlab, number, "needs a person")
    assert "Whose name?" in notice

    gitlab.edit(number, text=f"The name is Ada.\n\n{TEXT}")
    assert once(at_home).states == {"1": "ready"}
    assert "The name is Ada" in at_home.calls()[-1]["prompt"]
    assert not any("Try again, please" in call["prompt"] for call in at_home.calls())


def test_a_delivered_issue_that_states_no_criteria_is_done_again_when_its_text_changes(gitlab, at_home):
    number = gitlab.issue(text="Say the name.", labels=LABEL)
    once(at_home)
    gitlab.edit(number, title="Greet in French")

    assert once(at_home).states == {"1": "ready"}

    assert at_home.phases() == ["spec", "exec", "qa"] * 2
    assert "**AC-1** Greet in French | ✅ met" in gitlab.pulls()[0].body


def test_an_edited_issue_keeps_its_flags_unless_they_asked_only_for_a_plan(gitlab, at_home):
    private, planned = gitlab.issue(labels=LABEL), gitlab.issue(labels=LABEL)
    at_home.run("--no-pr", issue=private)
    at_home.run("--phases", "spec", issue=planned)
    gitlab.edit(private, text=f"The name is Ada.\n\n{TEXT}")

    done = once(at_home)

    assert done.states == {"1": "ready", "2": "ready"}
    assert [pull.branch for pull in gitlab.pulls()] == ["feature/2-greet-by-name"]


def test_an_issue_that_an_outsider_edited_after_the_label_is_not_run_until_labelled_anew(gitlab, at_home):
    at_home.script({"exec": [GIVES_UP]})
    number = gitlab.issue(by="stranger")
    gitlab.label(number, "earnest")
    gitlab.edit(number, text="Do something else.", by="stranger")

    assert [once(at_home).states for _ in range(2)] == [{}, {}]
    assert at_home.calls() == []
    assert len(said(gitlab, number, "take the label off")) == 1

    gitlab.unlabel(number, "earnest")
    gitlab.label(number, "earnest")
    assert once(at_home).states == {"1": "blocked"}


def test_a_label_that_another_clone_acted_on_starts_nothing_until_it_is_put_on_anew(gitlab, at_home):
    number = gitlab.issue(labels=LABEL)
    gitlab.comment(number, "<!-- earnest:plan -->\n\nMade elsewhere", by="robot")

    assert "taken in another clone" in once(at_home).log
    assert at_home.calls() == []

    gitlab.unlabel(number, "earnest")
    gitlab.label(number, "earnest")
    assert once(at_home).states == {"1": "ready"}


def test_closed_issues_are_abandoned_and_only_unpushed_work_keeps_its_worktree(gitlab, at_home):
    at_home.script({"2:exec": [{**GOOD, **GIVES_UP}]})
    delivered, blocked = gitlab.issue(labels=LABEL), gitlab.issue(labels=LABEL)
    assert once(at_home).states == {"1": "ready", "2": "blocked"}
    gitlab.close(delivered)
    gitlab.close(blocked)

    closing = once(at_home)

    assert (closing.exit_code, closing.states) == (0, {"1": "abandoned", "2": "abandoned"})
    assert {each["id"]: Path(each["worktree"]).exists() for each in closing.issues} == {"1": False, "2": True}
    assert "commits that were not pushed" in closing.log

    gitlab.reopen(delivered)
    assert "`earnest run 1 --force`" in once(at_home).log


def test_an_issue_that_is_closed_during_its_first_run_gets_no_pull_request(gitlab, at_home, monkeypatch):
    number, add = gitlab.issue(labels=LABEL), gitlab.add

    def close_once_the_plan_is_posted(*entry):
        gitlab.close(number)
        return add(*entry)

    monkeypatch.setattr(gitlab, "add", close_once_the_plan_is_posted)

    [issue] = once(at_home).issues

    assert (issue["state"], gitlab.pulls(), Path(issue["worktree"]).exists()) == ("abandoned", [], True)


def test_a_halted_issue_resumes_when_due_and_a_failed_delivery_is_retried_for_free(gitlab, at_home):
    at_home.script({"exec": [error("usage_limit", resets_at=time.time() - 120), GOOD]})
    number = gitlab.issue(labels=LABEL)
    gitlab.fail(CREATE_PULL)

    assert [once(at_home).states for _ in range(3)] == [{"1": "halted"}, {"1": "failed"}, {"1": "ready"}]
    assert at_home.phases() == ["spec", "exec", "exec", "qa"]
    assert said(gitlab, number, "needs a person") == []


def test_one_issues_error_is_logged_and_the_others_are_run(gitlab, at_home):
    gitlab.issue(labels=LABEL)
    gitlab.issue(labels=LABEL)
    gitlab.fail(r"GET .*/issues/1$", 403, times=99)

    done = once(at_home)

    assert (done.exit_code, done.states) == (1, {"2": "ready"})
    assert done.log.count("#1 error") == 1


def test_a_long_rate_limit_stops_all_asking_until_it_ends(gitlab, at_home):
    gitlab.issue(labels=LABEL)
    gitlab.issue(labels=LABEL)
    gitlab.fail(r"GET .*/issues/1$", 429, headers={"retry-after": "3600"})

    assert once(at_home).exit_code == 1
    assert gitlab.requests[-1].status == 429


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["--interval", "5"], "not a length"), (["--interval", "0s"], "zero"), (["--label", ""], "empty")],
)
def test_a_bad_flag_is_refused(at_home, flags, words):
    with pytest.raises(EarnestError, match=words):
        once(at_home, *flags)


def test_without_a_forge_the_daemon_does_not_start(at_home):
    with pytest.raises(EarnestError, match="no remote"):
        once(at_home)
