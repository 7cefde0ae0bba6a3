"""Questions, approval and requests, for issue files."""

import json
from pathlib import Path

import pytest

from tests.support.daemons import greeting
from tests.support.project import ISSUE, PLAN, error, review
from tests.support.steering import ASKS, QUESTION, judged, steer

BARE = "# Greet by name\n"


def ending(issue):
    return issue["state"], issue["reason"]


def report(issue):
    return Path(issue["report"]).read_text()


def test_a_question_stops_the_run_and_the_answer_reaches_every_later_phase(project):
    project.script({"spec": [ASKS, PLAN]})
    for code, document in (project.json("run", project.issue(), "--no-rebase"), project.json("resume", "1")):
        [issue] = document["issues"]
        assert (code, ending(issue), issue["questions"]) == (1, ("halted", "QUESTIONS"), [QUESTION])
    assert project.json("resume")[1]["issues"] == []
    assert project.phases() == ["spec"] and QUESTION["question"] in report(issue)
    status = project.earnest("status", "1").stdout
    for part in (QUESTION["question"], "a) First name (recommended)", 'earnest answer 1 "..."'):
        assert part in status
    assert "1" not in project.earnest("locks").stdout

    issue = steer(project, "answer", "1", "The full name.")

    assert (issue["state"], issue["questions"]) == ("ready", [])
    assert project.phases() == ["spec", "spec", "exec", "qa"]
    for call in project.calls()[1:]:
        assert QUESTION["question"] in call["prompt"] and "Answer: The full name." in call["prompt"]
    assert "The full name." in report(issue) and "R-1" not in report(issue)


def test_an_answer_drops_the_criteria_that_guessed_at_it(project):
    project.script({"spec": [{"say": {**ASKS["say"], "criteria": ["Only the first name"]}}, PLAN]})
    project.run(issue=project.issue(text=BARE))
    steer(project, "answer", "1", "The full name.")
    assert "Only the first name" not in project.calls("qa")[0]["prompt"]


def test_rewording_the_issue_is_another_way_to_reply(project):
    project.script({"spec": [ASKS, PLAN]})
    project.run()
    assert project.run(issue=project.issue(text=f"{ISSUE}\n## Notes\nThe full name.\n"))["state"] == "ready"


def test_assumed_answers_reach_the_coder_and_the_report_and_are_not_asked_later(project):
    project.script({"spec": [ASKS], "qa": [error("billing"), review()]})
    assert project.run("--questions", "assume")["reason"] == "BILLING"
    project.configure({"id": "other"})
    issue = project.run()
    assert issue["state"] == "ready"
    assert "Assumed: First name" in project.calls("exec")[0]["prompt"]
    assert "**Assumed:** First name" in report(issue)


def test_a_plan_waits_for_approval_whatever_later_flags_say(project):
    project.script({"spec": [PLAN, PLAN, {"say": {"plan": "Greet in French."}}], "qa": [judged(R_1="met")]})
    code, document = project.json("run", project.issue(), "--approve-plan")
    assert (code, ending(document["issues"][0])) == (0, ("planned", "AWAITING_APPROVAL"))
    for flags in (["--no-approve-plan"], ["--phases", "exec"], ["--force"]):
        assert project.run(*flags)["reason"] == "AWAITING_APPROVAL"

    assert steer(project, "revise", "1", "In French.")["reason"] == "AWAITING_APPROVAL"
    assert project.phases() == ["spec"] * 3
    assert all(part in project.calls()[2]["prompt"] for part in ("R-1: In French.", "Add the name."))

    assert [steer(project, "approve", "1")["state"] for _ in range(2)] == ["ready"] * 2
    assert project.phases()[3:] == ["exec", "qa"]
    assert "Greet in French." in project.calls("exec")[0]["prompt"]


def test_an_issue_that_builds_on_an_unapproved_plan_goes_on_with_the_approval(project):
    project.script({"2:exec": [{"write": {"farewell.txt": "Goodbye\n"}}]})
    issues = project.json("run", project.issue(), project.issue("2.md"), "--chain", "--approve-plan")[1]
    assert [issue["reason"] for issue in issues["issues"]] == ["AWAITING_APPROVAL", "DEPENDENCY"]
    issues = project.json("approve", "1")[1]
    assert [issue["reason"] for issue in issues["issues"]] == ["READY_FOR_MERGE", "AWAITING_APPROVAL"]


def test_the_coder_gets_the_request_with_the_work_so_far_and_the_original_options(project):
    finding = {"description": "It is rather terse.", "recommended_action": "document"}
    project.script(
        {
            "exec": [greeting("Ada")],
            "qa": [review(findings=[finding]), judged(R_1="met"), judged(R_1="met", R_2="not_met")],
            "loop": [greeting("Grace"), greeting("Alan")],
        }
    )
    project.run("--max-iterations", 1)

    assert steer(project, "revise", "1", "Greet", "Grace.")["state"] == "ready"
    for part in ("R-1: Greet Grace.", "greeting.txt | 2", "Greets Ada.", "It is rather terse."):
        assert part in project.calls("loop")[0]["prompt"]

    issue = steer(project, "revise", "1", "And Alan.")
    assert ending(issue) == ("blocked", "MAX_ITERATIONS")
    assert "### Requests that are not met\n\n- **R-2** And Alan.\n" in report(issue)
    assert project.phases()[3:] == ["loop", "qa"] * 2
    assert all("R-1: Greet Grace." in call["prompt"] for call in project.calls()[3:])


def test_a_request_outlasts_force_and_a_reviewer_who_passes_over_it(project):
    project.run()
    assert steer(project, "revise", "1", "Greet Grace.")["reason"] == "NO_VERDICT"
    assert project.run("--force")["reason"] == "NO_VERDICT"
    assert "R-1: Greet Grace." in project.calls("exec")[1]["prompt"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [(BARE, ("ready", "READY_FOR_MERGE")), (ISSUE, ("needs_review", "SUPERSEDED"))],
    ids=["the planner's", "a person's"],
)
def test_a_request_supersedes_an_earlier_criterion(project, text, expected):
    guess = {"say": {"plan": "Go.", "criteria": ["Greets Ada"]}}
    project.script(
        {"spec": [guess], "qa": [review(), judged(AC_1="R-1", R_1="met")], "loop": [greeting("Bo")]}
    )
    project.run(issue=project.issue(text=text))
    assert ending(steer(project, "revise", "1", "Greet Bo instead.")) == expected


def test_force_lets_the_planner_replace_its_criteria_and_keeps_them_if_it_does_not(project):
    plans = [{"say": {"plan": "Go.", "criteria": each}} for each in (["First guess"], [], ["Second guess"])]
    project.script({"spec": plans})
    issue = project.issue(text=BARE)
    assert "First guess" in report(project.run(issue=issue))
    assert "First guess" in report(project.run("--force", issue=issue))
    latest = report(project.run("--force", issue=issue))
    assert "Second guess" in latest and "First guess" not in latest
    assert "AC-1: First guess" in project.calls("spec")[2]["prompt"]


def test_a_decision_for_a_person_needs_review_until_it_is_given(project):
    finding = {"description": "Formal or not?", "recommended_action": "pause_for_human"}
    project.script({"qa": [review(findings=[finding]), judged(R_1="met")]})
    issue = project.run()
    assert ending(issue) == ("needs_review", "NEEDS_DECISION") and "earnest revise 1" in issue["next_action"]
    assert steer(project, "revise", "1", "Informal is fine.")["state"] == "ready"


def test_a_request_that_could_not_be_worked_on_is_kept_and_not_doubled(project):
    project.script({"qa": [review(), judged(R_1="met")], "loop": [greeting("Grace")]})
    project.run()
    project.configure({"id": "scripted", "roles": ["planner"]})
    failed = project.earnest("revise", "1", "Greet Grace.")
    assert failed.returncode == 1 and "earnest resume 1" in failed.stderr
    assert project.json("status")[1]["issues"][0]["state"] == "interrupted"
    assert [issue["id"] for issue in project.json("resume", "--dry-run")[1]["issues"]] == ["1"]
    project.configure()
    assert steer(project, "revise", "1", "Greet Grace.")["state"] == "ready"


def test_what_cannot_be_taken_up_is_refused_and_nothing_is_recorded(project):
    project.script({"2:spec": [ASKS]})
    project.json("run", project.issue(), project.issue("2.md"))
    project.git("merge", "-q", project.run(issue=project.issue("3.md"))["branch"] + "~0")
    calls = len(project.calls())
    for command, cause in {
        ("revise", "9", "More."): "has not run 9",
        ("revise", "2", " \n"): "is empty",
        ("revise", "2", "x" * 17_000): "over 16 KB",
        ("revise", "3", "More."): "is merged",
        ("answer", "2"): "is empty",
        ("approve", "2"): "has open questions",
    }.items():
        done = project.earnest(*command)
        assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert len(project.calls()) == calls


def test_only_a_waiting_issue_takes_an_answer_or_an_approval(project, tmp_path):
    project.run()
    assert "earnest revise 1" in project.earnest("answer", "1", "Yes.").stderr
    assert "no plan that waits" in project.earnest("approve", "1").stderr
    project.script({"qa": [review(), judged(R_1="met")]})
    project.earnest("revise", "1", "Thanks.", "--events", tmp_path / "events")
    events = [json.loads(line) for line in (tmp_path / "events").read_text().splitlines()]
    assert (events[0]["event"], events[-1]["state"]) == ("round_requested", "ready")
