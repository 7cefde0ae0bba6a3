"""Finding out before paying: that an agent starts, and with `doctor --live`, that it works."""

import json
import re
import subprocess

import pytest

from tests.support import tools
from tests.support.agents import CLAUDE, CODEX
from tests.support.model_server import ModelServer
from tests.support.project import BIN


def stand_in(project, script):
    """A program in the place of `claude`, beside a scripted planner."""
    (program := project.root / "claude").write_text(
        f'#!/bin/sh\necho "$1" >> {project.root}/starts\n{script}'
    )
    program.chmod(0o755)
    coder = {"id": "coder", "harness": "claude", "command": [str(program)], "roles": ["coder"]}
    project.configure({"id": "scripted", "roles": ["planner", "reviewer"]}, coder)


def test_a_coder_that_does_not_start_is_found_before_the_planner_is_paid(project):
    stand_in(project, "echo 'env: node: No such file' >&2; exit 127")
    done = project.earnest("run", project.issue())
    assert (done.returncode, project.calls()) == (2, [])
    assert "coder does not start" in done.stderr and "node: No such file" in done.stderr


def test_a_program_that_cannot_write_its_state_folder_has_started(project):
    stand_in(project, "echo 'EROFS: read-only file system, mkdir' >&2; exit 1")
    assert project.run("--phases", "spec")["state"] == "planned"


def test_a_program_whose_script_is_in_the_repository_is_not_tried_outside_it(project):
    coder = {"id": "coder", "harness": "claude", "command": ["sh", "tools/claude.sh"], "roles": ["coder"]}
    project.configure({"id": "scripted", "roles": ["planner", "reviewer"]}, coder)
    assert project.run("--phases", "spec")["state"] == "planned"


def test_a_start_is_remembered_until_the_program_changes(project):
    stand_in(project, "true")
    for name in ("1.md", "2.md"):
        project.run("--phases", "spec", issue=project.issue(name))
    assert (project.root / "starts").read_text() == "--version\n"
    stand_in(project, "echo Cannot find module cli.js; exit 1")
    assert project.earnest("run", project.issue("3.md")).returncode == 2


@pytest.mark.programs
def test_codex_is_refused_where_its_own_sandbox_cannot_start(project):
    blocked = [tools.bubblewrap() / "bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns"]
    with ModelServer() as model:
        project.configure(CODEX.executor(project, model), run={"sandbox": "auto"})
        command = [*blocked, BIN / "earnest", "run", project.issue()]
        done = subprocess.run(command, cwd=project.repo, env=project.env, capture_output=True, text=True)
    assert (done.returncode, model.requests) == (2, [])
    assert "Codex's own sandbox does not start" in done.stderr and "AppArmor" in done.stderr


@pytest.mark.programs
@pytest.mark.parametrize("agent", [CLAUDE, CODEX], ids=["claude", "codex"])
def test_doctor_live_makes_one_call_through_the_sandbox_and_the_schema(project, agent):
    def echo(asked):
        word = re.search(r"evidence\W+([0-9a-f]{6})\b", asked.text)[1]
        return agent.result({"criteria": [{"id": "AC-1", "status": "met", "evidence": word}]})

    def live():
        found = json.loads(project.earnest("doctor", "--quick", "--live", "--json").stdout)["diagnoses"][-1]
        return found["name"], found["status"], found["detail"]

    project.env["PATH"] += f":{tools.bubblewrap()}"
    with ModelServer() as model:
        project.configure(agent.executor(project, model), run={"sandbox": "required"})
        model.play(agent.shell("sh trial.sh"), echo)
        assert live()[:2] == (f"live {agent.harness}", "ok")
        model.play(echo)
        assert "did not run the command" in live()[2]
        model.play(agent.bad_key())
        assert live()[1] == "problem"


@pytest.mark.programs
def test_a_denied_tool_call_is_in_the_cause_of_a_blocked_issue(project):
    with ModelServer() as model:
        coder = CLAUDE.executor(project, model, roles=["coder"])
        project.configure({"id": "scripted", "roles": ["planner", "reviewer"]}, coder)
        model.play(CLAUDE.create(str(project.home / "notes"), "x"), CLAUDE.result({"summary": "Done."}))
        issue = project.run()
    assert issue["reason"] == "NO_IMPLEMENTATION"
    assert f"denied: Write {project.home}/notes" in issue["detail"]
