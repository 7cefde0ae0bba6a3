"""Signals, kills, aborts and timeouts: the work stays, and no process does."""

import json
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.support.project import BAD, GOOD, eventually, review


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def stalling(project, first="true"):
    return {"sh": f"{first}; touch {project.root}/busy-$EARNEST_ISSUE; sleep 120"}


def start_until_busy(project, *args, busy=("1",)):
    process = project.start("run", project.issue(), *args)
    eventually(lambda: all((project.root / f"busy-{issue}").exists() for issue in busy))
    return process


def states(project):
    return {issue["id"]: issue["state"] for issue in project.json("status")[1]["issues"]}


@pytest.mark.parametrize(("wrapper", "code"), [("env", 128 + signal.SIGHUP), ("nohup", 0)])
def test_a_hangup_stops_a_run_unless_it_is_under_nohup(project, wrapper, code):
    pid = project.root / "pid"
    project.script({"exec": [{**GOOD, "sh": f"kill -HUP $(cat {pid}); sleep 0.5"}]})
    script = f"echo $$ > {pid}; exec {wrapper} earnest run {project.issue()}"
    assert subprocess.run(["sh", "-c", script], cwd=project.repo, env=project.env).returncode == code


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_after_a_signal_only_the_cut_step_is_redone(project, number):
    project.script({"exec": [stalling(project, "echo x > half.txt"), GOOD]})
    process = start_until_busy(project, project.issue("2.md"), "--concurrency", 1)
    assert states(project) == {"1": "running", "2": "queued"}
    process.send_signal(number)
    assert process.wait() == (-number if number == signal.SIGKILL else 128 + number)
    agent = project.calls("exec")[0]["pid"]
    assert is_alive(agent) == (number == signal.SIGKILL)
    assert states(project) == {"1": "interrupted", "2": "interrupted"}

    code, result = project.json("resume")
    assert (code, is_alive(agent), states(project)) == (0, False, {"1": "ready", "2": "ready"})
    assert [call["phase"] for call in project.calls() if call["subject"] == "1"] == [
        "spec",
        "exec",
        "exec",
        "qa",
    ]
    assert "half.txt" in project.files(next(i["branch"] for i in result["issues"] if i["id"] == "1"))


def test_a_later_signal_ends_a_git_that_waits_for_a_passphrase(project):
    signer = project.root / "signer"
    signer.write_text(f"#!/bin/sh\ntouch {project.root}/busy-1; sleep 120\n")
    signer.chmod(0o755)
    project.git("config", "gpg.program", str(signer))
    project.git("config", "commit.gpgSign", "true")
    process = start_until_busy(project)
    process.send_signal(signal.SIGINT)
    assert any("another signal" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    assert process.wait() == 128 + signal.SIGINT

    project.git("config", "commit.gpgSign", "false")
    project.script({"exec": [{"say": {"summary": "It is there already."}}]})
    issue = project.run()
    assert issue["state"] == "ready"
    assert project.git("show", f"{issue['branch']}:greeting.txt") == "Hello, Ada"


def test_a_killed_reviewers_edits_stale_locks_and_half_done_rebase_are_cleared_away(project):
    mess = "echo x > extra.txt; git add -A; git commit -qm Extra; git rebase -q --exec false HEAD~2"
    project.script(
        {"qa": [stalling(project, f"{mess}; touch $(git rev-parse --git-dir)/index.lock"), review()]}
    )
    process = start_until_busy(project)
    process.kill()
    process.wait()
    issue = project.run()
    assert (issue["state"], project.files(issue["branch"])) == ("ready", ["earnest.toml", "greeting.txt"])
    assert "rebase" not in project.git("status", cwd=issue["worktree"])
    assert "Extra" in project.git("log", "--glob=refs/earnest/set-aside")


@pytest.mark.parametrize("command", ["resume", "clean"])
def test_an_orphaned_agent_is_ended_though_its_issue_was_closed_meanwhile(project, gitlab, command):
    project.script({"exec": [stalling(project)]})
    process = project.start("run", number := gitlab.issue())
    eventually((project.root / f"busy-{number}").exists)
    process.kill()
    process.wait()
    gitlab.close(number)
    project.earnest(command)
    assert list(states(project).values()) == ["abandoned"]
    assert not is_alive(project.calls("exec")[0]["pid"])


def test_an_issue_has_one_owner_while_others_run_beside_it(project):
    project.script({"1:exec": [stalling(project)]})
    process = start_until_busy(project)
    code, result = project.json("run", project.issue(), project.issue("2.md"))
    assert (code, [issue["reason"] for issue in result["issues"]]) == (1, ["locked", "READY_FOR_MERGE"])
    assert [(lock["issue"], lock["pid"]) for lock in project.json("locks")[1]["locks"]] == [
        ("1", process.pid)
    ]
    assert project.json("resume")[1] == {"issues": []}
    assert states(project)["1"] == "running"


def test_abort_stops_the_named_issues_and_then_the_whole_run(project):
    project.script({"exec": [stalling(project, "echo x > half.txt")]})
    others = (project.issue("2.md"), project.issue("3.md"), "--concurrency", 2)
    process = start_until_busy(project, *others, busy=("1", "2"))
    assert project.earnest("abort", 3).returncode == 0
    code, result = project.json("abort", 1)
    assert (code, states(project)) == (0, {"1": "interrupted", "2": "running", "3": "interrupted"})
    assert Path(result["issues"][0]["worktree"], "half.txt").exists()
    assert project.earnest("abort").returncode == 0
    assert process.wait() == 128 + signal.SIGINT
    assert not any(is_alive(call["pid"]) for call in project.calls())


def test_abort_reaches_a_run_in_a_container_without_signalling_its_pid_here(project):
    project.script({"exec": [stalling(project)]})
    start_until_busy(project)
    lock = project.repo / ".git/earnest/locks/1.lock"
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        lock.write_text(json.dumps(json.loads(lock.read_text()) | {"pid": stranger.pid, "host": "container"}))
        assert (project.earnest("abort").returncode, stranger.poll()) == (0, None)


def test_a_timeout_fails_the_phase_and_keeps_its_work(project):
    project.run("--phases", "spec")
    project.script({"exec": [stalling(project, "echo x > half.txt")]})
    issue = project.run("--timeout", 3)
    assert (issue["state"], issue["reason"]) == ("failed", "timeout")
    assert "half.txt" in project.files(issue["branch"])
    assert not is_alive(project.calls("exec")[0]["pid"])


def test_agents_that_work_at_once_have_ports_of_their_own(project):
    project.script({"spec": [stalling(project)]})
    start_until_busy(project, project.issue("2.md"), busy=("1", "2"))
    assert len({call["env"]["EARNEST_PORT"] for call in project.calls()}) == 2


def test_resume_pays_nothing_for_an_issue_that_was_closed_before_its_turn(project, gitlab):
    first, queued = gitlab.issue(), gitlab.issue()
    project.script({"exec": [stalling(project), GOOD]})
    process = project.start("run", first, queued, "--concurrency", 1)
    eventually((project.root / f"busy-{first}").exists)
    process.terminate()
    process.wait()
    gitlab.close(queued)
    assert [issue["state"] for issue in project.json("resume")[1]["issues"]] == ["ready", "abandoned"]
    assert {call["subject"] for call in project.calls()} == {str(first)}


def test_resume_keeps_the_order_and_the_stop_of_a_sequential_run(project):
    project.script({"1:exec": [stalling(project), {}]})
    process = start_until_busy(project, project.issue("2.md"), "--sequential")
    process.terminate()
    process.wait()
    assert [issue["id"] for issue in project.json("resume", "--dry-run")[1]["issues"]] == ["1", "2"]
    reasons = {issue["id"]: issue["reason"] for issue in project.json("resume")[1]["issues"]}
    assert reasons == {"1": "NO_IMPLEMENTATION", "2": "DEPENDENCY"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_what_a_cut_setup_left_is_not_the_coders_work(project, number):
    busy, land = project.root / "busy-1", f"cd {project.repo}; touch new.txt; git add -A; git commit -qm New"
    after_the_rebase = f"echo $PWD | grep -q /issues/ && test -f new.txt && ! test -e {busy}"
    project.configure(workspace={"setup": f"if {after_the_rebase}; then touch junk {busy}; sleep 120; fi"})
    project.script({"exec": [{**BAD, "sh": land}], "loop": [GOOD]})
    process = start_until_busy(project)
    process.send_signal(number)
    process.wait()
    assert project.files(project.run()["branch"]) == ["earnest.toml", "greeting.txt", "new.txt"]


def test_a_signal_ends_checks_that_are_run_again_for_a_review(project):
    check = f"if test $TERM = other; then touch {project.root}/busy-1; sleep 120; fi"
    project.commit({"earnest.toml": f'[[checks]]\nname = "slow"\nrun = "{check}"\n'})
    project.script({"qa": [{"say": {"error": {"kind": "turn_cap"}}}, review()]})
    project.run()
    project.env["TERM"] = "other"  # A result is remembered for one environment.
    process = start_until_busy(project)
    process.send_signal(signal.SIGINT)
    assert (process.wait(30), len(project.calls("qa"))) == (130, 1)
