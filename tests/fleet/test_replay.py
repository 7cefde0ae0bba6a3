"""An upgrade must not strand running issues, so histories from earlier releases stay here and must replay.

When the workflow gains a path, add it to the slow test below and keep the file that it writes beside the
others. Never replace one: guard the change with `workflow.patched` instead.
"""

import gzip
import time
from pathlib import Path

import anyio
import pytest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer
from temporalio.workflow import NondeterminismError

from earnest.core.steps import Wait
from earnest.fleet.payloads import CONVERTER
from earnest.fleet.workflow import IssueWorkflow
from tests.support.project import GOOD, ISSUE, error, eventually, review
from tests.support.temporal import held, until_held

RECORDED = sorted(Path(__file__).with_name("histories").glob("*.json.gz"))


def replay(path):
    history = WorkflowHistory.from_json("earnest:recorded#2", gzip.decompress(path.read_bytes()).decode())

    async def replaying():
        await Replayer(workflows=[IssueWorkflow], data_converter=CONVERTER).replay_workflow(history)

    anyio.run(replaying)


def test_recorded_histories_replay_even_if_the_core_now_decides_otherwise(monkeypatch):
    assert RECORDED
    for path in RECORDED:
        replay(path)
    monkeypatch.setattr("earnest.fleet.driving.next_step", lambda state: Wait(0))
    for path in RECORDED:
        replay(path)


def test_a_change_that_would_strand_them_is_noticed(monkeypatch):
    monkeypatch.setattr("earnest.fleet.driving.VACATE", "renamed")
    with pytest.raises(NondeterminismError):
        replay(RECORDED[0])


@pytest.mark.slow
@pytest.mark.programs
def test_a_history_with_a_dependency_a_wait_an_abort_a_takeover_and_a_merge_replays(project, tmp_path):
    project.configure(fleet={"takeover_after": 10})
    more = {"write": {"more.txt": "x"}}
    project.script(
        {
            "2:exec": [held(project, "aborted"), held(project, "killed"), more],
            "2:qa": [error("usage_limit", resets_at=time.time() - 60), error("outage"), review()],
            "exec": [GOOD],
        }
    )
    project.hire(2)
    run = ("run", project.issue(), project.issue("2.md", f"Depends on #1\n\n{ISSUE}"), "--auto-wait", 30)
    project.earnest(*run, "--detach")
    until_held(project, "aborted")
    project.earnest("abort", 2)
    project.earnest(*run, "--detach")
    until_held(project, "killed").kill()
    project.git("merge", "-q", project.json(*run)[1]["issues"][1]["branch"])
    assert [issue["state"] for issue in project.json(*run)[1]["issues"]] == ["merged"] * 2
    eventually(
        lambda: project.history(2).events[-1].HasField("workflow_execution_completed_event_attributes")
    )

    recording = tmp_path / "history.json.gz"
    recording.write_bytes(gzip.compress(project.history(2).to_json().encode()))
    replay(recording)
