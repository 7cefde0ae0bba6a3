"""SIGKILL at seeded moments of a run against a real Gitea. EARNEST_TEST_KILLS sets how many."""

import os
import random
import time
from collections import Counter

import psutil
import pytest

from earnest.core.events import AgentStarted, Called, Started
from earnest.core.summarize import step_name
from earnest.journal.journal import Journal
from tests.support.project import BAD, GOOD, eventually

KILLS = int(os.environ.get("EARNEST_TEST_KILLS", "8"))
ISSUES_AT_ONCE = 3


def editing(project, turn):
    """Each attempt leaves a file of its own, notes that outside, and notes if it is not alone in its tree."""
    edit = f"touch edit-$$ && echo $EARNEST_ISSUE edit-$$ >> {project.root}/edits && sleep 0.2"
    alone = f"flock -n -E 9 {project.root}/tree-$EARNEST_ISSUE sh -c '{edit}'"
    return {**turn, "sh": f"{alone}; test $? != 9 || touch {project.root}/two-agents"}


def kill_soon(process, journal, dice):
    """Counted in events, so that kills fall on all steps however slow the machine is."""
    moment = journal.last_seq() + dice.randint(1, 36)
    eventually(lambda: journal.last_seq() >= moment or process.poll() is not None)
    time.sleep(dice.uniform(0, 0.05))
    process.kill()
    process.communicate()


@pytest.mark.programs
@pytest.mark.timeout(300 + 20 * KILLS)
def test_kills_at_random_moments_lose_nothing_and_repeat_nothing(project, gitea):
    dice, numbers, cut, kills = random.Random(1), [], Counter(), 0
    project.script({"exec": [editing(project, BAD)], "loop": [editing(project, GOOD)]})
    with Journal(project.repo / ".git/earnest") as journal:
        while kills < KILLS:
            batch = [gitea.issue() for _ in range(ISSUES_AT_ONCE)]
            numbers += batch
            while kills < KILLS:
                kill_soon(process := project.start("run", *batch), journal, dice)
                cut_now = [s.step or "queued" for s in journal.summaries.recent() if s.state == "interrupted"]
                if process.returncode == 0 or (journal.summaries.of(str(batch[-1])) and not cut_now):
                    break
                assert process.returncode < 0
                kills += 1
                cut.update(cut_now)
            assert project.earnest("resume").returncode == 0
            assert project.earnest("run", *batch).returncode == 0
        histories = {number: [entry.event for entry in journal.entries(str(number))] for number in numbers}
    print(f"{kills} kills over {len(numbers)} issues; steps cut: {dict(cut.most_common())}")

    pulls = gitea.pulls()
    edits = [line.split() for line in (project.root / "edits").read_text().splitlines()]
    for number, events in histories.items():
        [pull] = [pull for pull in pulls if pull.branch.startswith(f"feature/{number}-")]
        assert (pull.draft, len(gitea.comments(number))) == (False, 1)
        assert {name for issue, name in edits if issue == str(number)} <= set(project.files(pull.head))
        assert [event.phase for event in events if isinstance(event, Called)] == [
            "spec",
            "exec",
            "loop",
            "qa",
        ]
        assert_no_finished_call_is_started_again(events)
        calls = [call for call in project.calls() if call["subject"] == str(number)]
        assert len(calls) <= sum(isinstance(event, AgentStarted) for event in events)
    assert not (project.root / "two-agents").exists()
    assert [call["pid"] for call in project.calls() if is_agent(call["pid"], project)] == []


def assert_no_finished_call_is_started_again(events):
    finished = set()
    for event in events:
        assert not (isinstance(event, Started) and step_name(event.step) in finished)
        finished |= {event.phase} if isinstance(event, Called) else set()


def is_agent(pid, project):
    try:
        return str(project.root) in psutil.Process(pid).cmdline()
    except psutil.NoSuchProcess:
        return False
