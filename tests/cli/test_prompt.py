"""`prompt` and `watch`."""

import json
from contextlib import chdir

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

from earnest.cli.main import earnest
from earnest.core.events import MessageAnswered, MessageRelayed, MessageSent, Submitted
from earnest.errors import EarnestError
from tests.support.agents import CLAUDE
from tests.support.commands import output_of
from tests.support.model_server import ModelServer, Say
from tests.support.project import GOOD, PLAN, eventually
from tests.support.stories import Story, journal_of


@pytest.fixture
def journal(at_home):
    with journal_of(at_home) as journal:
        yield journal


def gate(project):
    """A shell command that says that it was reached, and then waits to be opened."""
    return f"touch {project.root}/reached; until [ -e {project.root}/open ]; do sleep 0.05; done"


def run_to_gate(project):
    run = project.start("run", project.issue(), "--json")
    eventually(lambda: (project.root / "reached").exists() or run.poll() is not None)
    return run


def state_at_end(run):
    return json.loads(run.communicate()[0])["issues"][0]["state"]


@pytest.mark.parametrize(
    ("message", "cause"), [("é" * 8193, "over 16 KB"), (" ", "empty")], ids=["long", "empty"]
)
def test_a_bad_message_is_refused(at_home, journal, message, cause):
    with Story(journal).held().lock, pytest.raises(EarnestError, match=cause):
        output_of(at_home, "prompt", 1, message)
    assert journal.entries(kind="steered") == []


def test_an_issue_that_is_not_running_is_refused(at_home, journal):
    Story(journal).begin("exec")
    with pytest.raises(EarnestError, match="not running: it is interrupted"):
        output_of(at_home, "prompt", 1, "Why?")


def test_a_fleets_issue_is_refused_since_its_worker_would_never_hear(at_home, journal):
    story = Story(journal)
    story.add(Submitted(replace(story.job, fleet="fleet.example.com:7233")))
    with pytest.raises(EarnestError, match="messages do not reach"):
        output_of(at_home, "prompt", 1, "Why?")


def test_waiting_in_vain_is_exit_code_one(at_home, journal):
    with Story(journal).held().lock, chdir(at_home.repo):
        done = CliRunner().invoke(earnest, ["prompt", "1", "-", "--wait", "1", "--json"], input="Why?\n")
    assert done.exit_code == 1
    assert "no agent is at work right now" in done.stderr
    assert json.loads(done.stdout).items() >= {"message": "Why?", "delivered": False, "answer": None}.items()


def test_watch_shows_whole_answers_and_what_no_agent_saw(at_home, journal):
    story = Story(journal).add(
        MessageSent("a", "query", "Why?"), MessageRelayed("a"), MessageAnswered("a", "One.\n\x1b[2JTwo.")
    )
    story.add(MessageSent("b", "directive", "Too late.")).end()
    output = output_of(at_home, "watch", 1)
    assert "the agent answers\n  One.\n  Two.\n" in output
    assert output.endswith("Issue 1 is ready. Messages that no agent has seen, kept for its next call: 1.\n")


def test_an_agent_that_cannot_be_steered_gets_the_message_at_its_next_call(at_home):
    at_home.script({"spec": [{**PLAN, "sh": gate(at_home)}], "exec": [{**GOOD, "sh": "echo As you wish."}]})
    run = run_to_gate(at_home)
    said = output_of(at_home, "prompt", 1, "Call her Countess.", "--type", "directive")
    assert said == "Queued for the next call: scripted cannot take messages mid-phase.\n"
    (at_home.root / "open").touch()
    [message] = json.loads(output_of(at_home, "watch", 1, "--json"))["messages"]
    assert (message["mid_call"], message["answer"]) == (False, "As you wish.")
    assert state_at_end(run) == "ready"
    assert ["Countess" in call["prompt"] for call in at_home.calls()] == [False, True, True]


@pytest.mark.parametrize(("phase", "step"), [("spec", PLAN), ("exec", GOOD)])
def test_the_report_names_a_directive_that_only_the_reviewer_got(at_home, phase, step):
    at_home.script({phase: [{**step, "sh": gate(at_home)}]})
    run = run_to_gate(at_home)
    output_of(at_home, "prompt", 1, "Call her Countess.", "--type", "directive")
    (at_home.root / "open").touch()
    assert state_at_end(run) == "ready"
    assert ("reached no coder: Call her Countess." in output_of(at_home, "report", 1)) == (phase == "exec")


def test_abort_stops_the_issue_and_keeps_its_edits(at_home, journal):
    at_home.script({"exec": [{**GOOD, "sh": gate(at_home)}]})
    run = run_to_gate(at_home)
    assert output_of(at_home, "prompt", 1, "--type", "abort", "--wait", 60).startswith("Stopped.")
    assert state_at_end(run) == "interrupted"
    worktree = at_home.root / journal.summaries.of("1").worktree
    assert (worktree / "greeting.txt").read_text() == "Hello, Ada\n"


@pytest.mark.programs
def test_claude_code_gets_a_message_mid_phase_and_its_answer_comes_back(project):
    def reply(asked):
        tag = asked.text.rpartition("starting with `")[2].partition("`")[0]
        return Say(f"{tag} Nearly done." if "How far are you?" in asked.text else "I heard nothing.")

    with ModelServer() as model:
        coder = CLAUDE.executor(project, model, roles=["coder"])
        project.configure(coder, {"id": "scripted", "roles": ["planner", "reviewer"]})
        work = CLAUDE.shell(f"echo 'Hello, Ada' > greeting.txt; {gate(project)}")
        model.play(work, reply, CLAUDE.result({"summary": "Greeted."}))
        run = run_to_gate(project)
        prompt = project.start("prompt", 1, "How far are you?", "--wait", 90)
        assert prompt.stderr.readline() == "Delivered mid-phase.\n"
        (project.root / "open").touch()
        assert prompt.communicate()[0] == "Nearly done.\n"
        assert state_at_end(run) == "ready"
    assert "How far are you?" not in project.calls("qa")[0]["prompt"]
