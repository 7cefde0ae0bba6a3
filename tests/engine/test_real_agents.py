"""The whole pipeline with real agent programs, Gitea and sandbox. Only the model is scripted."""

import sys
import time

import pytest

from tests.support import tools
from tests.support.agents import CLAUDE, CODEX
from tests.support.model_server import ModelServer
from tests.support.project import PLAN, eventually, review

pytestmark = pytest.mark.programs

PLANNED, REVIEWED = PLAN["say"], review()["say"]


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


def greeting(agent):
    return agent.write("greeting.txt", "Hello, Ada\n"), agent.result({"summary": "Named her."})


def test_claude_code_takes_a_gitea_issue_to_a_pull_request_inside_the_sandbox(project, gitea, model):
    if sys.platform == "linux":
        project.env["PATH"] += f":{tools.conda('bubblewrap=0.11.1')}"
    project.configure(
        CLAUDE.executor(project, model), run={"sandbox": "required" if sys.platform == "linux" else "off"}
    )
    model.play(CLAUDE.result(PLANNED), *greeting(CLAUDE), CLAUDE.result(REVIEWED))
    issue = project.run(issue=(number := gitea.issue()))
    [pull] = gitea.pulls()
    assert (issue["state"], issue["pr"], pull.head, pull.draft) == ("ready", pull.url, issue["head"], False)
    assert project.git("show", f"{pull.head}:greeting.txt") == "Hello, Ada"
    assert issue["cost_usd"] > 0 and f"${issue['cost_usd']:.2f}" in pull.body
    assert "Add the name." in gitea.comments(number)[0].text
    assert "Named her." not in model.requests[-1].text, "the reviewer's conversation is fresh"
    assert gitea.token("robot") not in "".join(asked.text for asked in model.requests)


def test_codex_finishes_what_claude_code_began_before_its_window_closed(project, model):
    with ModelServer() as other:
        project.configure(CLAUDE.executor(project, model), CODEX.executor(project, other, priority=2))
        model.play(
            CLAUDE.result(PLANNED), CLAUDE.write("half.txt", "x"), CLAUDE.usage_window(time.time() + 3600)
        )
        other.play(*greeting(CODEX), CODEX.result(REVIEWED))
        issue = project.run()
    assert issue["state"] == "ready"
    assert project.files(issue["branch"]) == ["earnest.toml", "greeting.txt", "half.txt"]
    assert "half.txt" in other.requests[0].text


@pytest.mark.parametrize(
    ("trouble", "expected"),
    [
        (CLAUDE.usage_window(time.time() + 36000), ("halted", "USAGE_LIMIT")),
        (CLAUDE.no_credit(), ("halted", "BILLING")),
        (CLAUDE.outage(), ("failed", "outage")),
        (CLAUDE.shell("true"), ("halted", "TURN_CAP")),
    ],
    ids=["window", "credit", "529", "turns"],
)
def test_claude_codes_limits_end_the_run_with_its_work_kept(project, model, trouble, expected):
    project.configure(CLAUDE.executor(project, model, max_turns=2))
    model.play(CLAUDE.write("half.txt", "x"), trouble, trouble, trouble)
    issue = project.run("--phases", "exec,qa", "--no-retry")
    assert (issue["state"], issue["reason"]) == expected
    assert "half.txt" in project.files(issue["branch"])


def test_claude_codes_conversation_goes_on_after_a_kill(project, model):
    project.configure(CLAUDE.executor(project, model))
    model.play(CLAUDE.shell("echo remember-the-milk"), CLAUDE.shell(f"touch {project.root}/busy; sleep 120"))
    process = project.start("run", project.issue(), "--phases", "exec,qa")
    eventually((project.root / "busy").exists)
    process.kill()
    process.wait()
    before = len(model.requests)
    model.play(*greeting(CLAUDE), CLAUDE.result(REVIEWED))
    assert project.json("resume")[1]["issues"][0]["state"] == "ready"
    assert "remember-the-milk" in model.requests[before].text
