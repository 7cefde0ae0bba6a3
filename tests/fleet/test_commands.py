"""What is particular to a fleet: joining, detaching, waiting, and what is refused."""

import json
import random
import sys
import time
from pathlib import Path
from unittest.mock import patch

import psutil
import pytest
from temporalio.api.enums.v1 import EventType

from earnest.fleet.driver import MAX_FAILED_LEASES
from tests.support.project import GOOD, ISSUE, PLAN, error, eventually
from tests.support.temporal import held, release, until_held

pytestmark = pytest.mark.programs

OLDER = (
    sys.executable,
    "-c",
    "import earnest.fleet.messages as m, earnest.cli.main as c; m.PROTOCOL = 0; c.main()",
)


def refusal(done):
    assert done.returncode == 2, done.stderr
    return done.stderr


def test_detached_issues_keep_their_order_and_a_second_submission_joins(project):
    project.script({"1:exec": [{**GOOD, **held(project)}], "2:exec": [{"write": {"more.txt": "x"}}]})
    issues = [project.issue(), project.issue("2.md", f"Depends on #1\n\n{ISSUE}")]
    assert project.earnest("run", *issues, "--detach").returncode == 0
    until_held(project)
    assert "under way already" in project.earnest("run", *issues, "--detach", "--force").stderr
    assert [(i["state"], i["step"]) for i in project.json("status", 1, 2)[1]["issues"]] == [
        *(("running", "exec"), ("queued", None))
    ]
    project.git("branch", "unpushed")
    assert "has no branch unpushed" in refusal(
        project.earnest("run", project.issue("3.md"), "--base", "unpushed")
    )
    assert "cannot hold a budget" in refusal(project.earnest("run", *issues, "--run-budget", 5))
    assert "not from flags" in refusal(project.earnest("run", *issues, "--require", "executed"))
    assert "only on demand" in refusal(project.earnest("run", project.issue("3.md"), "--phases", "gate"))
    assert "belongs to a fleet" in refusal(project.locally("run", issues[0]))
    assert json.loads(project.locally("resume", "--json").stdout) == {"issues": []}
    release(project)

    eventually(lambda: len(project.calls("qa")) == 2)
    code, result = project.json("run", *issues)

    assert (code, [call["subject"] for call in project.calls()]) == (0, ["1"] * 3 + ["2"] * 3)
    assert project.git("show", f"{result['issues'][1]['branch']}:greeting.txt") == "Hello, Ada"
    assert "AC-1" in Path(result["issues"][1]["report"]).read_text()
    assert "AC-1" in project.locally("report", 2).stdout
    assert [issue["worktree"] for issue in result["issues"]] == [None, None]
    assert "feature/" not in project.git("worktree", "list", cwd=project.workers[0].repo)


def test_abort_ends_the_agent_and_resume_goes_back_to_the_worker_that_has_its_edits(project):
    project.script({"exec": [{**held(project), "write": {"half.txt": "x"}}, GOOD]})
    project.hire(2)
    project.earnest("run", project.issue(), "--detach")
    worker = until_held(project)

    code, result = project.json("abort", 1)

    assert (code, result["issues"][0]["state"]) == (0, "interrupted")
    assert f"resume 1 --temporal {project.server.address}" in result["issues"][0]["next_action"]
    assert not psutil.pid_exists(project.calls("exec")[0]["pid"])
    [issue] = project.json("resume")[1]["issues"]
    assert (issue["state"], "half.txt" in project.files(issue["branch"])) == ("ready", True)
    assert all(map(worker.made, project.calls()))


def test_a_wait_for_a_window_is_a_timer_and_holds_no_worker(project):
    project.script({"spec": [error("usage_limit", resets_at=time.time() + 600), PLAN]})
    [worker] = project.hire(1, "--concurrency", 1)
    project.earnest("run", project.issue(), "--auto-wait", 30, "--detach")
    eventually(lambda: "waiting until" in worker.log.read_text())

    assert project.run(issue=project.issue("2.md"))["state"] == "halted", "it got the only seat"
    assert project.history(1).events[-1].event_type == EventType.EVENT_TYPE_TIMER_STARTED
    assert project.status(1)["state"] == "waiting"


@pytest.mark.slow
def test_another_clone_sees_the_issue_and_its_merge_closes_the_workflow(project, tmp_path):
    branch = project.run()["branch"]
    project.repo, first = tmp_path / "second", project.repo
    project.git("clone", "-q", str(tmp_path / "origin.git"), str(project.repo), cwd=first)
    [seen] = eventually(lambda: [i for i in project.json("status")[1]["issues"] if i["state"] == "ready"])
    assert (seen["head"], len(project.private_refs())) == (project.git("rev-parse", branch), 1)

    project.git("merge", "-q", branch)

    assert project.run()["state"] == "merged"
    closed = EventType.EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED
    eventually(lambda: project.history(1).events[-1].event_type == closed)
    assert (project.private_refs(), len(project.calls())) == ([], 3)
    assert project.run("--force", "--phases", "spec")["branch"] == branch


@pytest.mark.slow
def test_a_megabyte_of_noise_is_stored_once_and_a_secret_in_it_not_at_all(project):
    project.env["DEPLOY_TOKEN"] = secret = "kept-out-of-history-123"
    noise = random.Random(0).randbytes(480_000).hex(" ", 40)
    assert project.run(issue=project.issue(text=f"{ISSUE}\n## Notes\n{secret} {noise}\n"))["state"] == "ready"
    assert noise in project.calls("qa")[0]["prompt"]
    assert sum(event.ByteSize() for event in project.history(1).events) < len(noise)
    stored = project.history_text(1)
    assert noise[-80:] in stored and secret not in stored


@pytest.mark.slow
def test_a_result_that_temporal_cannot_hold_is_paid_for_once_and_its_work_is_kept(project):
    summary = random.Random(0).randbytes(2_000_000).hex(" ", 40)
    project.script({"exec": [{**GOOD, "say": {"gave_up": summary}}]})
    issue = project.run()
    assert (issue["state"], issue["reason"], project.phases()) == ("failed", "store", ["spec", "exec"])
    assert "too large for Temporal" in issue["detail"]
    assert project.git("show", f"{issue['branch']}:greeting.txt") == "Hello, Ada"


@pytest.mark.slow
def test_a_submission_that_no_worker_answers_is_not_called_refused(project, monkeypatch):
    [worker] = project.hire()
    eventually(lambda: "No worker" not in project.earnest("status").stderr)
    worker.kill()  # The server goes on listing it.
    monkeypatch.setattr("earnest.fleet.connection._EARLY_ATTEMPTS", ())
    done = project.earnest("run", project.issue(), "--phases", "spec")
    assert (done.returncode, "may still start" in done.stderr) == (1, True)

    worker.start().ready()
    assert (project.run("--phases", "spec")["state"], project.phases()) == ("planned", ["spec"])


@pytest.mark.slow
def test_a_worker_with_other_checks_does_no_work_and_says_so(project):
    project.hire()
    project.commit({"earnest.toml": '[[checks]]\nname = "stricter"\nrun = "true"\n'})
    issue = project.run()
    assert (issue["state"], issue["reason"], project.calls()) == ("failed", "config", [])
    assert "other checks" in issue["detail"]

    project.git("push", "-q", "origin", "main")
    project.git("pull", "-q", cwd=project.workers[0].repo)
    assert project.run()["state"] == "ready"


@pytest.mark.slow
def test_a_worker_without_a_token_pays_for_nothing_and_fails_no_issue_that_another_can_take(project, gitea):
    numbers = [gitea.issue(), gitea.issue()]
    project.script({"1:spec": [{**PLAN, **held(project)}]})
    [able] = project.hire(1, "--concurrency", 1)
    project.earnest("run", numbers[0], "--phases", "spec", "--detach")
    until_held(project)
    with patch.dict(project.env, GITEA_TOKEN=""):
        [broken] = project.hire()
    project.earnest("run", numbers[1], "--phases", "spec", "--detach")
    eventually(lambda: broken.log.read_text().count("There is no token") > MAX_FAILED_LEASES)
    assert project.status(numbers[1])["state"] == "queued"

    broken.kill()
    release(project)

    assert eventually(lambda: project.status(numbers[1])["state"] == "planned")
    assert all(map(able.made, project.calls()))


def test_a_worker_that_cannot_push_pays_for_nothing(project, gitlab):
    [worker] = project.hire()
    project.git("config", "remote.origin.receivepack", "false", cwd=worker.repo)
    number = gitlab.issue()
    issue = project.run(issue=number)
    assert (issue["state"], project.calls(), gitlab.comments(number)) == ("failed", [], [])
    assert "cannot be pushed" in issue["detail"]

    project.git("config", "--unset", "remote.origin.receivepack", cwd=worker.repo)
    assert project.run(issue=number)["state"] == "ready"


@pytest.mark.slow
@pytest.mark.parametrize("lack", ["role judge", "qa.md, line 1"])
def test_a_worker_that_could_not_finish_an_issue_does_not_begin_it(project, lack):
    if lack == "role judge":
        project.configure({"id": "a", "roles": ["planner", "coder", "reviewer"]})
    else:
        project.configure(phases={"qa": {"prompt": project.issue("qa.md", "{% if %}")}})
    issue = project.run("--judge")
    assert (issue["state"], issue["reason"], project.calls()) == ("failed", "config", [])
    assert lack in issue["detail"]


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "state"), [("auth", "failed"), ("usage_limit", "halted")])
def test_a_worker_whose_agents_are_out_leaves_the_backlog_to_one_that_is_busy(project, kind, state):
    project.script({"spent:spec": [error(kind)], "1:spec": [{**PLAN, **held(project)}]})
    [able] = project.hire(1, "--concurrency", 1)
    project.earnest("run", project.issue(), "--phases", "spec", "--detach")
    until_held(project)
    project.configure({"id": "spent"})
    [spent] = project.hire()
    assert project.run("--phases", "spec", issue=project.issue("2.md"))["state"] == state

    backlog = [project.issue("2.md"), project.issue("3.md")]
    project.earnest("run", *backlog, "--phases", "spec", "--detach")
    eventually(lambda: "#3 No planner is available" in spent.log.read_text(), seconds=30)
    release(project)

    assert project.earnest("run", *backlog, "--phases", "spec").returncode == 0
    assert [able.made(call) for call in project.calls()] == [True, False, True, True]


@pytest.mark.slow
def test_an_offer_does_not_wait_on_a_worker_that_is_full_with_an_issue_that_came_back(project):
    project.configure(fleet={"takeover_after": 10})
    project.script({"1:exec": [held(project)]})
    project.hire(1, "--concurrency", 1)
    project.run("--phases", "spec")
    project.earnest("run", project.issue(), "--detach")
    until_held(project)
    second = project.issue("2.md")
    project.earnest("run", second, "--phases", "spec", "--detach")

    [idle] = project.hire()

    assert eventually(lambda: project.status(2)["state"] == "planned")
    assert idle.made(project.calls()[-1])


@pytest.mark.slow
def test_a_submitter_needs_no_agent_and_cannot_choose_the_workers(project):
    project.configure({"id": "theirs"})
    project.hire()
    project.user_config.unlink()
    done = project.earnest("run", project.issue(), "--phases", "spec", "--agent", "codex")
    assert (done.returncode, project.calls()[0]["executor"]) == (0, "theirs")
    assert "Each worker has its own `agent`" in done.stderr


@pytest.mark.slow
def test_a_terminated_workflow_is_interrupted_and_goes_on_from_its_record(project):
    project.script({"exec": [held(project), GOOD]})
    project.earnest("run", project.issue(), "--detach")
    until_held(project)
    project.server.ask(lambda client: client.get_workflow_handle(project.workflow_id(1)).terminate())
    assert project.status(1)["state"] == "interrupted"
    assert (project.run()["state"], project.phases()) == ("ready", ["spec", "exec", "exec", "qa"])


def test_a_worker_of_another_protocol_is_named_to_submitters_and_to_new_workers(project):
    project.hire(program=OLDER)
    assert "Upgrade Earnest on that worker" in refusal(project.earnest("run", project.issue()))
    assert "Upgrade Earnest on that worker" in project.hire()[0].log.read_text()


@pytest.mark.slow
def test_an_attached_run_is_told_of_such_a_worker_that_joins_later(project):
    project.script({"spec": [held(project)]})
    project.hire()
    attached = project.start("run", project.issue(), "--temporal", project.server.address)
    until_held(project)
    project.hire(program=OLDER)
    assert any("Upgrade Earnest on that worker" in line for line in attached.stderr)


class TestWithoutWorkers:
    @pytest.fixture
    def run(self, project):
        project.add_remote()
        return lambda *flags: refusal(project.locally("run", project.issue(), *flags))

    def test_nobody_polling_is_said(self, project, run, monkeypatch):
        monkeypatch.setattr("earnest.fleet.connection.WORKER_STARTUP", 0)
        assert "No worker" in run("--temporal", project.server.address)
        status = project.locally("status", "--temporal", project.server.address)
        assert (status.returncode, "No worker" in status.stderr) == (0, True)

    def test_the_address_and_namespace_come_from_the_settings(self, project, run):
        assert "No Temporal server is named" in run("--temporal")
        project.configure(fleet={"address": project.server.address, "namespace": "absent"})
        assert "set `namespace`" in run("--temporal")

    def test_a_repositorys_own_fleet_needs_trust(self, project, run):
        project.commit({"earnest.toml": f'[fleet]\naddress = "{project.server.address}"\n'})
        assert "earnest trust" in run("--temporal")

    @pytest.mark.parametrize(
        ("flags", "said"),
        [
            (["--detach"], "--detach needs --temporal"),
            (["--temporal", "7"], "goes after the issues"),
            (["--temporal", "localhost:99999"], "not the address"),
        ],
    )
    def test_bad_flags(self, run, flags, said):
        assert said in run(*flags)

    def test_a_repository_without_a_remote(self, project):
        assert "no remote" in refusal(project.locally("status", "--temporal", project.server.address))
