"""What a script that was written for sequant gets from `earnest run`."""

import json
import signal

import msgspec
import pytest

from earnest.compat.sequant.formats import RunLog
from earnest.compat.sequant.progress import ProgressLines
from earnest.core.events import Failed, Started, Submitted, Waited
from earnest.core.failures import Failure
from earnest.core.issue import Comment, Issue
from earnest.core.job import Job
from earnest.core.phase_selection import select_phases
from earnest.core.steps import Wait
from earnest.journal.journal import Journal
from tests.support.project import PLAN, error, eventually, review

WORKING = """
    --phases spec,exec,qa --sequential --dry-run --verbose --timeout 60 --log-json --no-log --log-path logs
    --quality-loop --max-iterations 2 --testgen --security-review --chain --stacked --strict-preflight
    --base main --no-mcp --no-retry --auto-wait 0 --no-rebase --no-pr --ready-gate --models exec=opus
    --efforts low --escalate-effort --force --signal-other --concurrency 1 --agent claude-code --no-tui
"""
NOT_NEEDED = "--smart-tests --no-smart-tests --qa-gate --resume --isolate-parallel --reflect --no-relay"


def only_log(folder):
    [path] = folder.iterdir()
    log = json.loads(path.read_text())
    assert path.name == f"run-{log['startTime'][:19].replace(':', '-')}-{log['runId']}.json"
    msgspec.convert(log, RunLog)
    return log


def progress(lines):
    return [json.loads(line.partition(":")[2]) for line in lines if line.startswith("SEQUANT_PROGRESS:")]


def test_every_flag_is_accepted_and_one_that_is_not_needed_says_why(project):
    done = project.earnest("run", project.issue(), *WORKING.split(), *NOT_NEEDED.split())
    assert done.returncode == 0, done.stderr
    explained = [line.partition(" is not needed: ")[0] for line in done.stderr.splitlines()]
    assert sorted(explained) == sorted(NOT_NEEDED.split())
    assert project.earnest("run", "--batch", project.issue(), "--quiet", "-d").returncode == 0
    assert not any(flag in project.earnest("run", "--help").stdout for flag in NOT_NEEDED.split())
    assert project.git("status", "--porcelain") == ""
    assert not (project.repo / "logs").exists()


def test_flags_that_clash_are_a_usage_error(project):
    done = project.earnest("run", project.issue(), "--quiet", "--verbose", "--log-json")
    assert (done.returncode, "cannot be combined" in done.stderr) == (2, True)
    assert (project.calls(), project.git("status", "--porcelain")) == ([], "")


def test_the_run_log_and_the_progress_lines_tell_of_a_rejection_and_its_fix(project):
    project.env["SEQUANT_ORCHESTRATOR"] = "ci"
    fix = {"write": {"greeting.txt": "Hello, Grace\n", "new.txt": "1\n2\n"}}
    project.script({"qa": [review("not_met", "No name."), review()], "loop": [fix]})
    done = project.earnest("run", project.issue(), "--log-json", "--json")
    log = only_log(project.repo / ".sequant/logs")
    [issue], lines = log["issues"], done.stderr.splitlines()

    assert f"SEQUANT_RUN_ID:{log['runId']}" in lines
    assert [(line["phase"], line["event"], line.get("iteration")) for line in progress(lines)] == [
        *[("spec", "start", None), ("spec", "complete", None), ("exec", "start", 1), ("exec", "complete", 1)],
        *[("qa", "start", 1), ("qa", "failed", 1), ("loop", "start", 1), ("loop", "complete", 1)],
        *[("qa", "start", 2), ("qa", "complete", 2)],
    ]
    failed = '{"issue":1,"phase":"qa","event":"failed","error":"QA verdict: AC_NOT_MET","iteration":1}'
    assert f"SEQUANT_PROGRESS:{failed}" in lines

    assert (issue["issueNumber"], issue["status"], log["summary"]["passed"]) == (1, "success", 1)
    assert log["startCommit"] == log["endCommit"] == project.git("rev-parse", "HEAD")
    rejection, approval = [phase for phase in issue["phases"] if phase["phase"] == "qa"]
    assert (rejection["status"], rejection["summary"]["gaps"]) == ("failure", ["AC-1: No name."])
    assert approval["verdict"] == "READY_FOR_MERGE"
    assert approval["commitHash"] == json.loads(done.stdout)["issues"][0]["head"]
    assert approval["fileDiffStats"] == [
        {"path": "greeting.txt", "additions": 1, "deletions": 1, "status": "modified"},
        {"path": "new.txt", "additions": 2, "deletions": 0, "status": "added"},
    ]


def test_the_log_goes_where_it_is_told_and_only_when_asked(project):
    project.script({"spec": [error("billing")]})
    assert "SEQUANT" not in project.earnest("run", project.issue(), "--log-json", "--no-log").stderr
    assert not (project.repo / ".sequant").exists()
    refused = project.earnest("run", project.issue(), "--log-path", "greeting.txt/logs")
    assert (refused.returncode, "Cannot write" in refused.stderr, len(project.calls())) == (2, True, 1)
    project.run("--log-path", project.root / "logs")
    [issue] = only_log(project.root / "logs")["issues"]
    assert (issue["status"], issue["phases"][0]["errorContext"]["category"]) == ("failure", "billing")


def test_signal_other_takes_the_issue_over_and_the_other_run_logs_its_end(project):
    project.script({"spec": [{"sh": "sleep 300"}, PLAN]})
    other = project.start("run", project.issue(), "--log-path", project.root / "logs")
    eventually(project.calls)
    assert project.run("--phases", "spec", "--signal-other")["state"] == "planned"
    other.communicate()
    log = only_log(project.root / "logs")
    assert (other.returncode, log["abortedBy"], log["summary"]["aborted"]) == (
        128 + signal.SIGINT,
        "SIGINT",
        1,
    )


def test_a_wait_is_told_of_until_nothing_remains(tmp_path):
    said = []
    lines = ProgressLines("id", said.append)
    with Journal(tmp_path) as journal:
        journal.subscribe(lines.on_entry)
        history = journal.history("7")
        history.append(Submitted(Job(Issue("7", "Greet"), "main")), 100)
        history.append(Failed(Failure("usage_limit"), "gate"), 100)
        history.append(Started(Wait(200)), 100)
        lines.remind(160)
        history.append(Waited(), 201)
        lines.remind(170)
    waiting = {"issue": 7, "phase": "qa", "event": "waiting", "wakeAtMs": 200_000}
    assert progress(said)[1:] == [waiting | {"remainingMs": left} for left in (100_000, 40_000, 0)]


def test_its_variables_count_below_earnests_and_flags_and_above_files(project):
    def has_testgen(*flags):
        return "testgen" in project.run("--dry-run", *flags)["phases"]

    project.configure(run={"testgen": False})
    project.env["SEQUANT_TESTGEN"] = "true"
    assert (has_testgen(), has_testgen("--no-testgen")) == (True, False)
    project.env["EARNEST_TESTGEN"] = "false"
    assert not has_testgen()
    project.env["SEQUANT_MAX_ITERATIONS"] = "many"
    refused = project.earnest("run", project.issue())
    assert (refused.returncode, "SEQUANT_MAX_ITERATIONS: run.max_iterations" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("comment", "source"),
    [
        ('<!-- SEQUANT_SPEC: {"phases":["testgen","exec"],"qualityLoop":false} -->', "marker"),
        (
            "## Recommended Workflow\n\n**Phases:** testgen → exec\n**Quality Loop:** disabled",
            "comment-prose",
        ),
    ],
)
def test_its_recommendation_adds_phases_and_takes_none_away(comment, source):
    route = select_phases(Job(Issue("1", "Greet", comments=(Comment("owner", comment),)), "main"))
    assert (route.phases, route.source) == (("spec", "testgen", "exec", "qa"), source)


def test_no_marker_skips_a_phase_or_reaches_an_agent_and_a_strangers_counts_for_nothing(project, gitlab):
    number = gitlab.issue()
    for name in ("spec", "exec", "qa"):
        done = {"phase": name, "status": "completed", "timestamp": "2026-03-02T12:00:00Z"}
        gitlab.comment(number, f"Finished {name}.\n\n<!-- SEQUANT_PHASE: {json.dumps(done)} -->")
    gitlab.comment(number, '<!-- SEQUANT_SPEC: {"phases":["testgen"]} -->', by="stranger")
    assert project.run("--resume", issue=number)["state"] == "ready"
    assert project.phases() == ["spec", "exec", "qa"]
    prompt = project.calls("spec")[0]["prompt"]
    assert ("Finished qa." in prompt, "SEQUANT" in prompt) == (True, False)
