"""Journals that release 0.1.0 wrote open whole. An upgrade reopens nothing and pays for nothing twice."""

from datetime import datetime

import pytest

from earnest.config.detect import Detected
from earnest.config.schema import Check
from earnest.evidence import config
from earnest.reports.advice import local_time
from tests.released import snapshot
from tests.support.daemons import greeting
from tests.support.forges.fixtures import new_site
from tests.support.project import review
from tests.support.stories import journal_of


@pytest.fixture
def site(request):
    with new_site("gitlab", request) as site:
        yield site


def calls(project):
    return [(call["subject"], call["phase"]) for call in project.calls()]


def run_again(project, *issues):
    entries = project.json("run", *(project.root / f"{issue}.md" for issue in issues))[1]["issues"]
    return [(entry["state"], entry["reason"]) for entry in entries]


@pytest.mark.parametrize("name", ["configured", "detected"])
def test_every_issue_reads_as_the_release_left_it(project, site, name):
    facts = snapshot.restore(name, project, site if name == "configured" else None)
    for then in facts["status"]:
        if then["resume_at"]:  # Its wording depends on today's date and on the time zone.
            due = datetime.fromisoformat(then["resume_at"])
            then["next_action"] = then["next_action"].replace(f"{due:%H:%M}", local_time(due.timestamp()))

    status = project.json("status")[1]["issues"]
    assert [{key: now[key] for key in then} for now, then in zip(status, facts["status"], strict=True)] == (
        facts["status"]
    )
    with journal_of(project) as journal:
        for entry in facts["status"]:
            state = journal.history(entry["id"]).state
            job, criteria = state.job, [[criterion.id, criterion.text] for criterion in state.criteria]
            digests = {
                "basis": state.basis,
                "rules": job.rules,
                "subject": job.subject,
                "demands": job.demands,
            }
            assert {**digests, "criteria": criteria} == facts["digests"][entry["id"]]
            assert (state.ending.state if state.ending else "interrupted") == entry["state"]
    assert project.earnest("stats").returncode == 0


def test_finished_issues_stay_finished_at_no_cost(project, site):
    """17 took a form's box for a criterion, 18 has a German heading, 19's plan dropped a label's phase."""
    snapshot.restore("configured", project, site)

    assert run_again(project, 11, 17, 18, 19) == [("ready", "READY_FOR_MERGE")] * 4
    assert project.run("--ready-gate", issue=project.root / "15.md")["state"] == "ready"
    assert run_again(project, 12) == [("blocked", "LOOP_NO_DIFF")]
    assert calls(project) == []


def test_a_rejection_still_stands_against_a_more_agreeable_reviewer(project, site):
    snapshot.restore("configured", project, site)
    assert project.run("--force", issue=project.root / "12.md")["state"] == "blocked"
    assert "qa" not in project.phases()


def test_unfinished_issues_pay_only_for_the_call_that_was_cut(project, site):
    snapshot.restore("configured", project, site)
    entries = project.json("resume", "13", "14", "16")[1]["issues"]
    assert [entry["state"] for entry in entries] == ["ready"] * 3
    assert sorted(calls(project)) == [("13", "qa"), ("14", "qa"), ("16", "qa")]


def test_a_daemons_round_is_not_worked_again_and_the_next_review_is(project, site):
    """A writer's comment on the issue has a criteria section and an image, which the release passed over."""
    snapshot.restore("configured", project, site)
    project.json("resume", "13", "14", "16")
    (project.root / "calls.jsonl").unlink()
    head = site.pulls()[0].head

    project.json("daemon", "--once")
    assert project.run(issue="1")["state"] == "ready"
    assert (calls(project), site.pulls()[0].head, site.pulls()[0].draft) == ([], head, False)

    project.script({"loop": [greeting("Alan")], "qa": [review()]})
    site.review(1, "Greet Alan instead.")
    project.json("daemon", "--once")
    assert project.phases()[:2] == ["loop", "qa"]


@pytest.mark.parametrize("other_defaults", [False, True])
def test_issues_keep_the_checks_that_were_detected_for_them(project, monkeypatch, other_defaults):
    """The repository also has a Makefile and a CI workflow, which the release did not read."""
    if other_defaults:
        monkeypatch.setattr(config, "detect", lambda files: Detected("true", (Check("other", "false"),)))
    snapshot.restore("detected", project)
    project.script({"qa": [review(evidence="test_greet.Greet.test_name")]})

    assert run_again(project, 21, 22) == [("ready", "READY_FOR_MERGE"), ("blocked", "LOOP_NO_DIFF")]
    assert project.json("resume", "23")[1]["issues"][0]["state"] == "ready"
    assert calls(project) == [("23", "qa")]
