"""Where a phase could not run, or the gate objects, the report and the pull request say so."""

from pathlib import Path

import pytest

from tests.support.project import ISSUE, review

UI = f"---\nlabels: [ui]\n---\n{ISSUE}"


@pytest.mark.parametrize(("text", "planned"), [(UI, []), (ISSUE, ["test"])])
def test_a_recommended_phase_that_nobody_can_serve_is_passed_over_and_named(project, text, planned):
    project.configure({"id": "a", "roles": ["planner", "coder", "reviewer"]})
    project.script({"spec": [{"say": {"plan": "Go.", "phases": planned}}]})
    issue = project.run(issue=project.issue(text=text))
    assert issue["state"] == "ready" and "so test did not run" in Path(issue["report"]).read_text()


def test_a_browser_test_that_could_not_be_run_needs_a_person(project):
    finding = {"description": "There is no browser.", "recommended_action": "pause_for_human"}
    project.script({"test": [{"say": {"findings": [finding]}}]})
    assert project.run(issue=project.issue(text=UI))["state"] == "needs_review"


def test_a_gate_that_rejects_the_delivered_tree_makes_its_pull_request_a_draft(project, gitlab):
    project.script({"qa": [review(), review("not_met")]})
    project.run(issue=gitlab.issue())
    project.json("ready", 1, "--max-iterations", 1)
    [pull] = gitlab.pulls()
    assert pull.draft and "Ready for a person to merge" not in pull.body


def test_a_gate_that_runs_out_of_budget_posts_its_verdict(project, gitlab):
    project.script({"qa": [review(), review("not_met", usage={"input_tokens": 9})]})
    project.run(issue=gitlab.issue())
    project.json("ready", 1, "--budget", 5)
    assert "TOKEN_BUDGET" in gitlab.comments(1)[-1].text


def test_the_gate_takes_a_branch_that_is_only_on_the_remote_by_either_name(project, gitlab):
    gitlab.push("theirs", {"greeting.txt": "Hello, Ada\n"}, start="main")
    code, result = project.json("ready", gitlab.issue(), "--branch", "origin/theirs")
    assert (code, result["issues"][0]["branch"]) == (0, "theirs")
