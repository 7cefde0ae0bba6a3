"""A pull request never claims more than is known of its head, and says nothing of the user's machine."""

import json

import pytest
import tomli_w

from tests.support.project import BAD, CHECK, GOOD, error, review

EDIT_PULL = r"PUT .*/merge_requests/\d+$"


@pytest.fixture
def delivered(project, gitlab):
    return project.run(issue=gitlab.issue())


def test_it_becomes_a_draft_before_a_head_that_needs_review_is_pushed(project, gitlab, delivered):
    project.commit({"CODEOWNERS": "* @me\n"}, cwd=delivered["worktree"])
    gitlab.fail(EDIT_PULL, 403, times=9)
    assert project.run(issue=1)["state"] == "failed"
    assert gitlab.pulls()[0].head == delivered["head"]
    gitlab.mend()
    issue = project.run(issue=1)
    assert [(pull.head, pull.draft) for pull in gitlab.pulls()] == [(issue["head"], True)]


def test_it_is_a_draft_while_a_persons_push_is_judged(project, gitlab, delivered):
    gitlab.push(delivered["branch"], {"theirs.txt": "x"})
    gitlab.requests.clear()
    assert project.run(issue=1)["state"] == "ready"
    edits = [request.json for request in gitlab.requests if request.method == "PUT"]
    assert edits[0]["title"].startswith("Draft") and "Not checked yet" in edits[1]["description"]
    assert not gitlab.pulls()[0].draft


def test_it_is_a_draft_once_its_head_fails_new_checks(project, gitlab, delivered):
    project.configure(workspace={"setup": "true"})
    settings = (project.repo / "earnest.toml").read_text()
    project.commit({"earnest.toml": settings.replace(CHECK["run"], "! grep Ada greeting.txt")})
    assert (project.run(issue=1)["state"], gitlab.pulls()[0].draft) == ("blocked", True)


def test_an_issue_that_is_closed_during_the_run_gets_no_pull_request(project, gitlab):
    number, serve = gitlab.issue(), gitlab._serve

    def close_once_planned(request):
        if request.method == "POST":
            gitlab.close(number)
        return serve(request)

    gitlab._serve = close_once_planned
    issue = project.run(issue=number)
    assert (issue["state"], gitlab.pulls(), gitlab.head(issue["branch"])) == ("abandoned", [], None)


def test_a_persons_choice_of_base_stands_while_blocked_and_after(project, gitlab, delivered):
    gitlab.push("develop", {"develop.txt": "x"}, start="main")
    gitlab.push(delivered["branch"], BAD["write"])
    assert project.run(issue=1)["state"] == "blocked"
    gitlab.requests_to_merge[gitlab.pulls()[0].number].base = "develop"
    assert (project.run(issue=1)["state"], gitlab.pulls()[0].base) == ("blocked", "develop")
    gitlab.push(delivered["branch"], GOOD["write"])
    issue = project.run(issue=1)
    assert (issue["state"], gitlab.pulls()[0].base) == ("ready", "develop")
    assert "develop.txt" in project.files(issue["head"])


def test_a_crashed_gate_and_local_paths_stay_on_this_machine(project, gitlab):
    summary = json.dumps({"summary": "I edited %s/greeting.txt."})
    crash = {"sh": "echo 'Cannot open /opt/private' >&2", "exit": 1}
    project.script({"exec": [{**GOOD, "sh": f"printf '{summary}' $PWD"}], "qa": [review(), crash]})
    issue = project.run("--ready-gate", "--no-retry", issue=gitlab.issue())
    assert (issue["state"], "/opt/private" in issue["detail"]) == ("needs_review", True)
    sent = "".join(str(request.json) for request in gitlab.requests) + project.git("log", issue["head"])
    assert "stopped short" in sent and "I edited" in sent
    assert "/opt/private" not in sent and str(project.root) not in sent


def test_a_copied_secret_stays_masked_in_a_later_process(project):
    settings = {"checks": [CHECK], "workspace": {"copy": [".env"]}}
    project.commit({".gitignore": ".env\n", "earnest.toml": tomli_w.dumps(settings)})
    (project.repo / ".env").write_text("A_TOKEN=MadeUp9Value1  # staging\n")
    leak = {**GOOD, "sh": "git commit -qam MadeUp9Value1", "say": {"summary": "MadeUp9Value1"}}
    project.script({"exec": [error("turn_cap"), leak]})
    project.run()
    (project.repo / ".env").write_text("A_TOKEN=MadeUp9Value2\n")
    [issue] = json.loads(project.start("resume", 1, "--json").communicate()[0])["issues"]
    assert issue["state"] == "ready"
    assert "MadeUp9" not in project.earnest("report", 1).stdout + project.git("log", issue["head"])


def test_it_is_a_draft_as_soon_as_a_push_is_seen_though_a_cut_call_comes_first(project, gitlab, delivered):
    project.script({"exec": [error("turn_cap")]})
    project.run("--force", issue=1)
    gitlab.push(delivered["branch"], BAD["write"])
    gitlab.requests.clear()
    project.run(issue=1)
    assert (
        "Not checked yet"
        in [request.json for request in gitlab.requests if request.method == "PUT"][1]["description"]
    )
