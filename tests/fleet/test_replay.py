"""An upgrade must not strand running issues, so each release's history stays here and must replay.

When the workflow gains a path, add it to `histories.record`. Never replace the file of a release that is
out: guard the change with `workflow.patched` instead.
"""

import gzip
import re

import anyio
import pytest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer
from temporalio.workflow import NondeterminismError

from earnest.core.steps import Wait
from earnest.fleet.payloads import CONVERTER
from earnest.fleet.workflow import IssueWorkflow
from tests.support import histories
from tests.support.temporal import laid_open


@pytest.fixture(scope="module")
def recorded():
    found = [gzip.decompress(path.read_bytes()).decode() for path in histories.FOLDER.glob("*.json.gz")]
    assert found
    return found


def replay(*texts):
    async def replaying():
        replayer = Replayer(workflows=[IssueWorkflow], data_converter=CONVERTER)
        for text in texts:
            await replayer.replay_workflow(WorkflowHistory.from_json("earnest:recorded#2", text))

    anyio.run(replaying)


def test_recorded_histories_replay_even_if_the_core_now_decides_otherwise(recorded, monkeypatch):
    replay(*recorded)
    monkeypatch.setattr("earnest.fleet.driver.next_step", lambda state: Wait(0))
    replay(*recorded)


def test_a_change_that_would_strand_them_is_noticed(recorded, monkeypatch):
    monkeypatch.setattr("earnest.fleet.driver.VACATE", "renamed")
    with pytest.raises(NondeterminismError):
        replay(*recorded)


def test_they_tell_nothing_of_the_machine_that_recorded_them(recorded):
    text = "".join(map(laid_open, recorded))
    assert set(re.findall(r"""[\s"':](/[a-z]+)/""", text)) == {"/fleet"}
    assert set(re.findall(r"([\w.-]+?)(?:-[0-9a-f]{6})? earnest/", text)) == {"host"}
    assert set(re.findall(r'"worker":"(.+?)-[0-9a-f]{6}"', text)) == {"host"}


@pytest.mark.slow
@pytest.mark.programs
def test_a_fresh_recording_replays(project):
    replay(histories.record(project))
