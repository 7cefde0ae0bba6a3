import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.actions import ROOT, STEPS, Job
from tests.support.forges.github import ACTIONS
from tests.support.forges.site import CREATE_PULL
from tests.support.project import BAD, CHECK, GOOD
from tests.support.tools import conda

WORKFLOWS = sorted((ROOT / "examples/workflows").glob("*.yml"))
SCRIPTS = [step["run"] for step in STEPS.values() if "run" in step]


@pytest.mark.programs
def test_the_examples_pass_actionlint_against_the_actions_inputs_and_its_scripts_pass_shellcheck(project):
    tools = conda("actionlint=1.7.12", "shellcheck=0.11.0")
    shutil.copy(ROOT / "action.yml", project.repo)
    (folder := project.repo / ".github/workflows").mkdir(parents=True)
    for example in WORKFLOWS:
        shutil.copy(example, folder)
        # Only of a local action does actionlint know the inputs and outputs.
        (folder / f"local-{example.name}").write_text(
            example.read_text().replace("OWNER/earnest@COMMIT", "./")
        )

    def complaints(*command, **more):
        env = {"PATH": str(tools)}
        done = subprocess.run(command, cwd=project.repo, env=env, capture_output=True, text=True, **more)
        return done.returncode, done.stdout + done.stderr

    assert complaints("actionlint") == (0, "")
    for script in SCRIPTS:
        assert complaints("shellcheck", "--shell=bash", "-", input=script) == (0, "")


def test_no_expression_is_part_of_a_shell_command():
    jobs = [job for example in WORKFLOWS for job in yaml.safe_load(example.read_text())["jobs"].values()]
    scripts = [*SCRIPTS, *(step["run"] for job in jobs for step in job["steps"] if "run" in step)]
    assert len(jobs) == 3
    assert [script for script in scripts if "${{" in script] == []


@pytest.mark.parametrize(
    ("event", "inputs", "words"),
    [
        ("issues", {"command": "merge"}, "must be run or verify"),
        ("pull_request", {"command": "run"}, "Start it from an issue"),
        ("pull_request_target", {"command": "verify"}, "Use the event pull_request"),
        ("push", {"command": "run"}, "must be a number"),
        ("push", {"command": "verify"}, "base names nothing"),
    ],
)
def test_a_wrong_use_is_refused(project, event, inputs, words):
    played = Job(project, event).act(**inputs)
    assert played.exit_code == 2
    assert words in played.log


def test_a_checkout_that_keeps_a_token_or_lacks_history_is_refused(project):
    job = Job(project, "pull_request")
    (included := project.root / "credentials").write_text(
        '[http "https://forge.test/"]\nextraheader = hush\n'
    )
    project.git("config", f"includeIf.gitdir:{project.repo.resolve()}/.git.path", str(included))
    log = job.act(command="verify").log
    assert "persist-credentials: false" in log
    assert "hush" not in log

    (project.repo / ".git/shallow").write_text(project.git("rev-parse", "HEAD") + "\n")
    assert "fetch-depth: 0" in job.act(command="verify").log


def test_verify_writes_the_summary_and_takes_no_setting_from_the_pull_request(project):
    project.git("update-ref", "refs/remotes/origin/main", "main")
    project.git("checkout", "-q", "--detach")
    job = Job(project, "pull_request", {"github.base_ref": "main"})
    project.commit(GOOD["write"])

    passing = job.act(command="verify", args="--check\ngrep 'Hello, Ada' greeting.txt\n")
    assert passing.exit_code == 0, passing.log
    assert "Hello, Ada" in passing.summary

    head = project.commit({**BAD["write"], "earnest.toml": '[workspace]\npass_env = ["*"]\n'})
    failing = job.act(command="verify", trust="true")
    assert failing.exit_code == 1, failing.log
    assert CHECK["name"] in failing.summary
    assert "Nothing here needs trust" in failing.log
    assert project.git("rev-parse", "HEAD") == head


@pytest.mark.programs
def test_run_pushes_with_a_token_that_no_file_and_no_agent_holds(gitea, project):
    # Gitea stands in for GitHub here because it is a real git server that demands the password.
    project.git("config", "--global", "--remove-section", f"url.{gitea.git_url}")
    project.git("config", "--global", "credential.helper", "store")
    project.script({"3:exec": [BAD]})
    label, token = "$(touch expanded) 'go'", gitea.token("robot")
    context = {"github.token": token, "github.event.label.name": label}
    job = Job(project, "issues", context, GITHUB_SERVER_URL=gitea.server.url)

    delivered = job.act(command="run", issue=gitea.issue(labels=[label]))

    assert delivered.exit_code == 0, delivered.log
    [pull] = gitea.pulls()
    assert (delivered.outputs["state"], delivered.outputs["pr"]) == ("ready", pull.url)
    assert "The greeting names the person" in delivered.summary
    assert not (project.repo / "expanded").exists()
    files = [path for path in project.root.rglob("*") if path.is_file() and job.temp not in path.parents]
    assert project.root / "calls.jsonl" in files
    assert [path for path in files if token.encode() in path.read_bytes()] == []

    blocked = job.act(command="run", issue=gitea.issue(labels=[label]), args="--max-iterations\n1")

    assert (blocked.exit_code, blocked.outputs["state"]) == (1, "blocked")
    bundle = Path(blocked.outputs["results"], "work.bundle")
    clone = project.root / "clone"
    project.git("clone", "-q", gitea.remote, str(clone))
    project.git("fetch", "-q", str(bundle), "refs/heads/*:refs/heads/*", cwd=clone)
    assert project.git("show", "feature/3-greet-by-name:greeting.txt", cwd=clone) == "Go away, Ada"

    calls = len(project.calls())
    unlabelled = job.act(command="run", issue=gitea.issue())
    assert (unlabelled.exit_code, len(project.calls())) == (2, calls)
    assert "does not have the label" in unlabelled.log


@pytest.mark.programs
def test_a_repository_that_keeps_actions_from_opening_pull_requests_is_refused_first(github, project):
    job, number = Job(project, "issues", {"github.token": github.token(ACTIONS)}), github.issue()
    github.actions_may_open_pulls = False
    refused = job.act(command="run", issue=number)
    assert (refused.exit_code, project.calls(), github.comments(number)) == (2, [], [])
    assert "Allow GitHub Actions to create" in refused.log

    assert job.act(command="run", issue=number, args="--no-pr").outputs["state"] == "ready"
    github.actions_may_open_pulls = True
    delivered = job.act(command="run", issue=number)
    assert [pull.url for pull in github.pulls()] == [delivered.outputs["pr"]]


@pytest.mark.programs
def test_after_its_token_expires_a_second_step_delivers_without_another_call(github, project):
    job, number = Job(project, "issues", GITHUB_SERVER_URL=github.url), github.issue()
    github.fail(CREATE_PULL, 401, times=2, body={"message": "Bad credentials"})  # The first only asks.
    first = job.act(command="run", issue=number, token=github.token("writer"))
    assert first.outputs["state"] == "failed"
    assert "after an hour" in Path(first.outputs["results"], "run.json").read_text()
    calls = project.phases()
    second = job.act(command="run", issue=number, token=github.token("robot"))
    assert (second.outputs["state"], project.phases()) == ("ready", calls)


def programs(project, **scripts):
    """A PATH that has bash and these scripts alone."""
    (folder := project.root / "programs/bin").mkdir(parents=True)
    (folder / "bash").symlink_to(shutil.which("bash"))
    for name, script in scripts.items():
        (file := folder / name.replace("_", "-")).write_text(f"#!/bin/sh\n{script}\n")
        file.chmod(0o755)
    return str(folder)


@pytest.mark.parametrize(("user", "installs"), [(0, True), (1000, False)])
def test_the_sandbox_step_does_without_sudo(project, user, installs):
    path = programs(project, id=f"echo {user}", apt_get='echo "apt-get $*"', sysctl="exit 1")
    played = Job(project, "issues", PATH=path).play("sandbox")
    assert (played.exit_code, "install bubblewrap" in played.log) == (0, installs)
    assert "The sandbox does not start here" in played.log


def test_the_actions_python_is_told_where_its_library_is(project):
    python = Path(programs(project, python='echo "$LD_LIBRARY_PATH"; exit 1'), "python")
    job = Job(project, "issues", {"steps.python.outputs.python-path": python}, LD_LIBRARY_PATH="/theirs")
    assert job.play("install").log == f"/theirs:{project.root}/programs/lib\n"


@pytest.mark.slow
def test_it_installs_earnest_from_its_own_path_and_imports_nothing_from_the_checkout(project):
    project.commit({"venv.py": "raise SystemExit('from the checkout')", "pip.py": "raise SystemExit(1)"})
    job = Job(project, "pull_request", **os.environ)  # pip needs the machine's registry settings.

    played = job.play("install")

    assert played.exit_code == 0, played.log
    assert subprocess.check_output([job.temp / "earnest/bin/earnest", "--version"]).startswith(b"earnest")
