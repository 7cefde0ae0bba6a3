"""SIGKILL at seeded moments of runs, answers and revisions, with a service and a real Gitea.

EARNEST_TEST_KILLS sets how many.
"""

import os
import random
import sys
import time
from collections import Counter

import psutil
import pytest
import tomli_w

from earnest.core.events import AgentStarted, Answered, Called, Requested
from earnest.core.summary import ACTIVE
from earnest.journal.journal import Journal
from tests.support.project import BAD, CHECK, GOOD, eventually
from tests.support.steering import ASKS, judged

KILLS = int(os.environ.get("EARNEST_TEST_KILLS", "8"))
ANSWER, REQUEST = "Use the nickname", "End with a full stop"
PLAIN = ["spec", "exec", "loop", "qa"]
# A child that was being started at the kill holds the issue's lock for a moment, so it still looks active.
UNFINISHED = {"interrupted", *ACTIVE}
CALLS = {"plain": PLAIN, "asked": ["spec", *PLAIN], "revised": [*PLAIN, "loop", "qa"]}


@pytest.fixture
def project(project):
    """Its check needs a service, each instance of which notes its pid."""
    serve = f"exec {sys.executable} -S -m http.server -b 127.0.0.1 -d {project.root} {{port}}"
    service = {"name": "files", "run": f"echo $$ >> {project.root}/services; {serve}"}
    check = {**CHECK, "run": f"bash -c ': < /dev/tcp/127.0.0.1/$FILES_PORT' && {CHECK['run']}"}
    settings = {"checks": [check], "services": [{**service, "env": {"FILES_PORT": "{port}"}}]}
    project.commit({"earnest.toml": tomli_w.dumps(settings)})
    return project


def editing(project, turn):
    """Each attempt leaves a file of its own, notes that outside, and notes if it is not alone in its tree."""
    edit = f"touch edit-$$ && echo $EARNEST_ISSUE edit-$$ >> {project.root}/edits && sleep 0.2"
    alone = f"flock -n -E 9 {project.root}/tree-$EARNEST_ISSUE sh -c '{edit}'"
    return {**turn, "sh": f"{alone}; test $? != 9 || touch {project.root}/two-agents"}


def script(project, **turns):
    project.script({"exec": [editing(project, BAD)], "loop": [editing(project, GOOD)], **turns})


class Killer:
    """Gives a command again and again, and kills it each time, until its work is done."""

    def __init__(self, project, journal):
        self.project, self.journal, self.dice = project, journal, random.Random(1)
        self.commands, self.steps = Counter(), Counter()

    def insist(self, *args, events):
        """`events` is about how many the command records, so that kills fall on all steps on any machine."""
        start = self.journal.last_seq()
        while True:
            moment = self.journal.last_seq() + self.dice.randint(1, events)
            process = self.project.start(*args)
            eventually(lambda m=moment, p=process: self.journal.last_seq() >= m or p.poll() is not None)
            time.sleep(self.dice.uniform(0, 0.05))
            process.kill()
            _, errors = process.communicate()
            assert self.journal.last_seq() > start and "Traceback" not in errors, errors
            cut = [s.step or "queued" for s in self.journal.summaries.recent() if s.state in UNFINISHED]
            if not cut:
                return
            assert process.returncode < 0, errors
            self.commands[args[0]] += 1
            self.steps.update(cut)


@pytest.mark.programs
@pytest.mark.timeout(300 + 20 * KILLS)
def test_kills_at_random_moments_lose_nothing_and_repeat_nothing(project, gitea):
    stories = {}
    with Journal(project.repo / ".git/earnest") as journal:
        killer = Killer(project, journal)
        while killer.commands.total() < KILLS:
            plain, asked, revised = batch = [gitea.issue() for _ in CALLS]
            stories |= {plain: "plain", asked: "asked", revised: "revised"}
            script(project, **{f"{asked}:spec": [ASKS]})
            killer.insist("run", *batch, events=36)
            script(project, qa=[judged(R_1="met")])
            killer.insist("revise", revised, REQUEST, events=14)
            script(project)
            killer.insist("answer", asked, ANSWER, events=24)
            assert project.earnest("run", *batch).returncode == 0
        histories = {number: [entry.event for entry in journal.entries(str(number))] for number in stories}
    print(f"{killer.commands.total()} kills over {len(stories)} issues: {dict(killer.commands)}")
    print(f"Steps cut: {dict(killer.steps.most_common())}")

    pulls = gitea.pulls()
    edits = [line.split() for line in (project.root / "edits").read_text().splitlines()]
    for number, events in histories.items():
        story = stories[number]
        [pull] = [pull for pull in pulls if pull.branch.startswith(f"feature/{number}-")]
        assert not pull.draft
        assert len(gitea.comments(number)) == (2 if story == "asked" else 1)  # The plan, and the questions.
        assert {name for issue, name in edits if issue == str(number)} <= set(project.files(pull.head))
        assert [event.phase for event in events if isinstance(event, Called)] == CALLS[story]
        said = [event.text for event in events if isinstance(event, Answered | Requested)]
        assert said == {"plain": [], "asked": [ANSWER], "revised": [REQUEST]}[story]
        calls = [call for call in project.calls() if call["subject"] == str(number)]
        assert all(text in calls[-1]["prompt"] for text in said)
        assert len(calls) <= sum(isinstance(event, AgentStarted) for event in events)
    assert not (project.root / "two-agents").exists()
    services = [int(pid) for pid in (project.root / "services").read_text().split()]
    assert [
        pid for pid in [*services, *(call["pid"] for call in project.calls())] if runs(pid, project)
    ] == []


def runs(pid, project):
    try:
        return str(project.root) in psutil.Process(pid).cmdline()
    except psutil.NoSuchProcess:
        return False
