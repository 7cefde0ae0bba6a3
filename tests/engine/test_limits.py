"""Usage windows, budgets and agents that fail."""

import re
import time
from datetime import datetime
from pathlib import Path

import pytest

from tests.support.project import BAD, GOOD, ISSUE, PLAN, error, eventually


def ending(issue):
    return issue["state"], issue["reason"]


def window(seconds):
    return error("usage_limit", resets_at=int(time.time()) + seconds)


def spending(turn, **usage):
    return {**turn, "say": {**turn.get("say", {}), "usage": usage}}


@pytest.mark.parametrize(
    ("kind", "expected"),
    [("billing", ("halted", "BILLING")), ("turn_cap", ("halted", "TURN_CAP")), ("auth", ("failed", "auth"))],
)
def test_a_halt_keeps_the_work_and_naming_the_issue_goes_on(project, kind, expected):
    project.script({"exec": [{"write": {"half.txt": "x"}, **error(kind)}, GOOD]})
    halted = project.run()
    assert (ending(halted), halted["resume_at"]) == (expected, None)
    assert "half.txt" in project.files(halted["branch"])
    assert project.json("resume") == (0, {"issues": []})
    assert project.json("resume", 1)[1]["issues"][0]["state"] == "ready"
    assert project.phases() == ["spec", "exec", "exec", "qa"]
    assert "half.txt" in project.calls("exec")[1]["prompt"]


def test_a_closed_window_halts_until_a_minute_after_it_and_keeps_other_issues_out(project):
    project.script({"spec": [closed := window(3600)]})
    issues = project.json("run", project.issue(), project.issue("2.md"), "--concurrency", 1)[1]["issues"]
    assert [ending(issue) for issue in issues] == [("halted", "USAGE_LIMIT")] * 2
    assert (
        datetime.fromisoformat(issues[1]["resume_at"]).timestamp() == closed["say"]["error"]["resets_at"] + 60
    )
    assert (project.earnest("resume").returncode, len(project.calls())) == (0, 1)


def test_a_limit_told_in_prose_with_exit_code_0_is_no_success(project):
    said = "You've hit your session limit · resets 3am (America/Mexico_City)"
    project.script({"exec": [{**GOOD, "say": {"error": {"message": said}}}]})
    issue = project.run()
    assert (ending(issue), issue["resume_at"][11:16]) == (("halted", "USAGE_LIMIT"), "09:01")


def test_talk_of_limits_in_ordinary_output_is_not_a_limit(project):
    project.script(
        {"exec": [{**GOOD, "sh": "echo 'Error 429: usage limit reached, credit balance too low'"}]}
    )
    assert project.run()["state"] == "ready"


def test_resume_keeps_the_original_options_and_stops_after_two_tries_without_progress(project):
    project.script({"exec": [window(-100)]})
    project.run("--models", "exec=big")
    assert [len(project.json("resume")[1]["issues"]) for _ in range(3)] == [1, 1, 0]
    assert [call["env"]["EARNEST_MODEL"] for call in project.calls("exec")] == ["big"] * 3
    [left] = project.json("status")[1]["issues"]
    assert left["resume_at"] is None
    assert re.fullmatch(r"`earnest resume 1( --temporal \S+)?` tries again\.", left["next_action"])


def test_resume_takes_along_the_issues_that_waited_for_the_halted_one(project):
    project.script({"1:exec": [window(-100), GOOD], "2:exec": [{"write": {"more.txt": "x"}}]})
    assert project.json("run", project.issue(), project.issue("2.md"), "--chain")[0] == 1
    code, result = project.json("resume")
    assert (code, [issue["state"] for issue in result["issues"]]) == (0, ["ready", "ready"])


def test_resume_takes_along_an_issue_when_the_last_that_it_waited_for_goes_on(project):
    project.script({f"{n}:exec": [error("billing"), {"write": {f"{n}.txt": "x"}}] for n in (1, 2)})
    last = project.issue("3.md", f"{ISSUE}\nDepends on #1, #2\n")
    project.earnest("run", project.issue(), project.issue("2.md"), last)
    resumed = [[(i["id"], i["state"]) for i in project.json("resume", n)[1]["issues"]] for n in (1, 2)]
    assert resumed == [[("1", "ready")], [("2", "ready"), ("3", "ready")]]


def test_flags_that_have_gone_stale_stop_only_the_issues_that_had_them(project):
    project.configure({"id": "a"}, {"id": "b"})
    project.script({"spec": [window(-100), window(-100), PLAN]})
    project.run("--executors", "a")
    project.run("--executors", "b", issue=project.issue("2.md"))
    project.configure({"id": "b"})
    code, result = project.json("resume")
    assert (code, [issue["reason"] for issue in result["issues"]]) == (1, ["config", "READY_FOR_MERGE"])
    assert "unknown executor 'a'" in result["issues"][0]["detail"]
    assert project.earnest("resume").returncode == 2


def test_waiting_for_a_window_costs_no_iteration_and_happens_at_most_twice(project):
    project.script({"exec": [BAD], "1:loop": [window(-60), window(-60), GOOD], "2:loop": [window(-60)]})
    flags = ("--auto-wait", 5, "--max-iterations", 2)
    assert project.run(*flags)["state"] == "ready"
    assert project.run(*flags, issue=project.issue("2.md"))["state"] == "halted"
    assert len(project.calls("loop")) == 6


def test_status_shows_a_wait_with_its_wake_time(project):
    project.script({"spec": [window(600)]})
    project.start("run", project.issue(), "--auto-wait", 30)
    [waiting] = eventually(
        lambda: [i for i in project.json("status")[1]["issues"] if i["state"] == "waiting"]
    )
    assert datetime.fromisoformat(waiting["resume_at"]).timestamp() > time.time() + 500


def test_a_wait_for_a_slot_is_said_once(project):
    project.configure({"id": "a", "slots": 1})
    project.script({"spec": [{"sh": "sleep 1", **PLAN}, PLAN]})
    done = project.earnest("run", project.issue(), project.issue("2.md"), "--phases", "spec")
    assert done.stderr.count("Waiting for a free slot of a.") == 1


def test_a_crash_is_retried_unless_no_retry(project):
    project.script(
        {"1:exec": [{"exit": 1}, GOOD], "2:exec": [{"sh": "echo out of cheese >&2", "exit": 1}, GOOD]}
    )
    assert project.run()["state"] == "ready"
    issue = project.run("--no-retry", issue=project.issue("2.md"))
    assert ending(issue) == ("failed", "agent_error") and "out of cheese" in issue["detail"]


def test_a_loop_whose_first_attempt_did_the_work_has_made_a_difference(project):
    project.script({"exec": [BAD], "loop": [{**GOOD, **error("context_overflow")}, {}]})
    assert project.run()["state"] == "ready"


@pytest.mark.parametrize(
    ("flag", "low", "reason"), [("--budget", 150, "TOKEN_BUDGET"), ("--max-cost", 1.5, "COST_BUDGET")]
)
def test_an_issues_budget_halts_it_until_it_is_raised(project, flag, low, reason):
    usage = {"input_tokens": 60, "output_tokens": 40, "cost_usd": 1}
    project.script({"spec": [spending(PLAN, **usage)], "exec": [spending(GOOD, **usage)]})
    assert ending(project.run(flag, low)) == ("halted", reason)
    issue = project.run(flag, low * 2)
    assert (issue["state"], issue["tokens"], project.phases()) == ("ready", 200, ["spec", "exec", "qa"])


def test_a_runs_budget_is_shared_by_its_issues(project):
    project.script({"spec": [spending(PLAN, cost_usd=1)]})
    files = [project.issue(f"{n}.md") for n in (1, 2, 3)]
    issues = project.json("run", *files, "--concurrency", 1, "--run-max-cost", 1.5)[1]["issues"]
    assert [issue["reason"] for issue in issues] == ["READY_FOR_MERGE", "COST_BUDGET", "COST_BUDGET"]
    assert len(project.calls()) == 4


def test_a_coder_hands_over_at_most_twice_with_a_note_on_the_tree(project):
    project.configure(*({"id": name, "priority": n} for n, name in enumerate("abcd")))
    project.script({"exec": [{"write": {"half.txt": "x"}, **window(3600)}]})
    assert project.run()["state"] == "halted"
    assert [call["executor"] for call in project.calls("exec")] == ["a", "b", "c"]
    assert "half.txt" in project.calls("exec")[1]["prompt"]


def test_the_report_says_whether_the_reviewer_wrote_the_code(project):
    assert "which also wrote code" in Path(project.run()["report"]).read_text()
    project.configure({"id": "a"}, {"id": "b", "priority": 2})
    assert "`b`, which wrote none" in Path(project.run(issue=project.issue("2.md"))["report"]).read_text()


def test_a_token_that_an_agent_prints_is_stored_nowhere(project):
    project.env["MY_API_KEY"] = secret = "s3cr3t-0123456789abcdef"
    project.configure({"id": "a", "env": {"MY_API_KEY": "${MY_API_KEY}"}})
    project.script({"exec": [{**GOOD, "sh": "echo $MY_API_KEY", "say": {"summary": f"I used {secret}."}}]})
    branch = project.run()["branch"]
    stored = [path.read_bytes() for path in (project.repo / ".git/earnest").rglob("*") if path.is_file()]
    assert any(b"I used" in content for content in stored)
    assert not any(secret.encode() in content for content in stored)
    assert secret not in project.git("log", branch)
