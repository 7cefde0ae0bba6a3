"""Workers that die, freeze or drain, and a server that restarts. The forge is a real Gitea."""

import signal
import time
from collections import Counter

import pytest

from tests.support.project import BAD, GOOD, eventually
from tests.support.temporal import held, release, until_held

pytestmark = pytest.mark.programs


@pytest.fixture
def number(project, gitea):
    project.configure(fleet={"takeover_after": 10})
    return gitea.issue()


def assert_delivered_once(project, gitea, issues):
    assert [issue["state"] for issue in issues] == ["ready"] * len(issues)
    assert sorted(pull.head for pull in gitea.pulls()) == sorted(issue["head"] for issue in issues)
    assert [len(gitea.comments(issue["id"])) for issue in issues] == [1] * len(issues)
    assert project.private_refs() == []


def test_a_killed_worker_a_frozen_one_and_a_restart_of_the_server_each_cost_one_step(project, gitea, number):
    first = {"write": {"first.txt": "x"}}
    killed, frozen = str(number), str(gitea.issue())
    late = {**held(project, frozen), "write": {"greeting.txt": "Hello from the past\n"}}
    again = {**GOOD, **held(project, "successor")}
    project.script(
        {"testgen": [first], f"{killed}:exec": [held(project, killed), GOOD], f"{frozen}:exec": [late, again]}
    )
    project.hire(2, "--concurrency", 1)
    project.earnest("run", killed, frozen, "--testgen", "--detach")
    victim, sleeper = until_held(project, killed), until_held(project, frozen)
    assert len(project.private_refs()) == 2

    victim.kill()
    sleeper.process.send_signal(signal.SIGSTOP)
    release(project, frozen)
    project.server.stop()
    project.server.start()
    [successor] = project.hire()
    assert until_held(project, "successor") is successor
    sleeper.wake()
    release(project, "successor")
    issues = project.json("run", killed, frozen, "--testgen")[1]["issues"]

    assert_delivered_once(project, gitea, issues)
    project.git("fetch", "-q", "origin")
    for issue in issues:
        phases = [call["phase"] for call in project.calls() if call["subject"] == issue["id"]]
        assert phases == ["spec", "testgen", "exec", "exec", "qa"]
        assert "first.txt" in project.files(issue["head"])
        assert project.git("show", f"{issue['head']}:greeting.txt") == "Hello, Ada"
        assert gitea.token("robot") not in project.history_text(issue["id"])


@pytest.mark.slow
def test_a_frozen_worker_that_wakes_after_the_end_overwrites_nothing(project, gitea, number):
    late = {**held(project), "write": {"greeting.txt": "Hello from the past\n"}}
    project.script({"exec": [BAD], "loop": [late, GOOD]})
    project.hire(2)
    project.earnest("run", number, "--detach")
    sleeper = until_held(project)
    sleeper.process.send_signal(signal.SIGSTOP)
    release(project)
    issue = project.run(issue=number)
    sleeper.wake()

    assert_delivered_once(project, gitea, [issue])
    assert project.status(number)["head"] == issue["head"]
    assert project.phases() == ["spec", "exec", "loop", "loop", "qa"]
    project.git("fetch", "-q", "origin")
    assert project.git("show", f"{issue['head']}:greeting.txt") == "Hello, Ada"


@pytest.mark.slow
@pytest.mark.parametrize("outage", [0, 15], ids=["briefly", "for longer than a heartbeat may take"])
def test_steps_that_end_while_the_server_is_down_are_not_redone(project, gitea, outage):
    project.configure(fleet={"takeover_after": 10 if outage else 60})
    numbers = [gitea.issue(), gitea.issue()]
    project.script({f"{n}:exec": [{**GOOD, **held(project, n)}] for n in numbers})
    workers = project.hire(2, "--concurrency", 1)
    attached = project.start("run", *numbers, "--temporal", project.server.address)
    for n in numbers:
        until_held(project, n)
    project.server.stop()
    for n in numbers:
        release(project, n)
    eventually(lambda: all("exec: done" in worker.log.read_text() for worker in workers))
    time.sleep(outage)
    project.server.start()

    _, progress = attached.communicate()

    assert attached.returncode == 0, progress
    assert_delivered_once(project, gitea, project.json("status")[1]["issues"])
    assert Counter(project.phases()) == {"spec": 2, "exec": 2, "qa": 2}


@pytest.mark.slow
def test_on_sigterm_a_worker_finishes_its_step_and_hands_the_issue_on(project, gitea, number):
    project.script({"exec": [{**GOOD, **held(project)}]})
    project.hire(2)
    project.earnest("run", number, "--detach")
    leaver = until_held(project)
    leaver.process.terminate()
    eventually(lambda: "Finishing" in leaver.log.read_text())
    release(project)

    assert leaver.process.wait() == 128 + signal.SIGTERM
    assert_delivered_once(project, gitea, [project.run(issue=number)])
    assert [(call["phase"], leaver.made(call)) for call in project.calls()] == [
        *(("spec", True), ("exec", True), ("qa", False))
    ]


@pytest.mark.slow
def test_after_a_second_signal_a_restarted_worker_goes_on_with_the_edits_that_were_left(project):
    project.script({"exec": [{**held(project), "write": {"half.txt": "x"}}, GOOD]})
    project.earnest("run", project.issue(), "--detach")
    worker = until_held(project)
    worker.process.terminate()
    eventually(lambda: "Finishing" in worker.log.read_text())
    worker.process.terminate()
    assert worker.process.wait() == 128 + signal.SIGTERM

    worker.start().ready()

    assert "half.txt" in project.files(project.run()["branch"])
    assert project.phases() == ["spec", "exec", "exec", "qa"]


@pytest.mark.slow
def test_a_commit_with_a_secret_never_leaves_its_worker_even_if_the_work_must_start_again(project):
    leak = {"write": {**GOOD["write"], "keys.txt": "token = ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8\n"}}
    project.configure(fleet={"takeover_after": 10})
    project.script({"exec": [leak, GOOD], "loop": [held(project)]})
    project.hire(2)
    project.earnest("run", project.issue(), "--detach")
    victim = until_held(project)
    assert project.private_refs() == []
    victim.kill()

    issue = project.run()

    assert (issue["state"], project.phases()) == ("ready", ["spec", "exec", "loop", "spec", "exec", "qa"])
    assert "keys.txt" not in project.files(issue["branch"])
