"""A new user's first commands."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import tools
from tests.support.agents import CLAUDE
from tests.support.model_server import ModelServer

SOURCE = Path(__file__).parents[2]


def assert_tells_the_story(done):
    assert done.returncode == 0, done.stderr
    assert "SCRIPTED" in done.stderr
    assert re.findall(r"checks: (failed|needs_review|confirmed)", done.stderr) == [
        "failed",
        "needs_review",
        "confirmed",
    ]
    assert "Fitted to the tests: basket.py:8" in done.stderr
    assert "Ready for a person to merge" in done.stdout and "test_large_orders_ship_for_free" in done.stdout
    assert "Cost: no tokens reported" in done.stdout


def test_the_demo_catches_a_broken_test_and_then_a_weakened_one(project):
    project.env["TMPDIR"] = str(project.root)
    assert_tells_the_story(project.earnest("demo"))


@pytest.mark.programs
def test_the_demo_with_a_real_agent(project):
    project.env["TMPDIR"] = str(project.root)
    met = {"criteria": [{"id": name, "status": "met"} for name in ("AC-1", "AC-2")]}
    edit = CLAUDE.shell("sed -i.bak 's/if goods/if 0 < goods < 5000/' basket.py && rm basket.py.bak")
    with ModelServer() as model:
        project.configure(CLAUDE.executor(project, model))
        model.play(CLAUDE.result({"plan": "Go."}), edit, CLAUDE.result({}), CLAUDE.result(met))
        done = project.earnest("demo", "--agent", "claude")
    assert (done.returncode, "SCRIPTED" in done.stderr) == (0, False)
    assert "Written by `claude`" in done.stdout


@pytest.mark.programs
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_demo_works_when_installed_outside_the_checkout(project, tmp_path, source):
    def uv(*args):
        subprocess.run([tools.UV, "--quiet", *map(str, args)], check=True, cwd=tmp_path)

    copy = tmp_path / "earnest"
    shutil.copytree(SOURCE / "src", copy / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(SOURCE / name, copy)
    project.git("init", "-q", cwd=copy)
    project.commit({}, cwd=copy)
    if source == "wheel":
        uv("build", "--wheel", copy, "--out-dir", "dist")
    uv("venv", "installed")
    uv(
        "pip",
        "install",
        "-p",
        "installed",
        *(tmp_path.glob("dist/*.whl") if source == "wheel" else [f"git+file://{copy}"]),
    )
    shutil.rmtree(copy)

    def installed(*args):
        env = project.env | {"TMPDIR": str(tmp_path)}
        command = [tmp_path / "installed/bin/earnest", *args]
        return subprocess.run(command, env=env, cwd=project.repo, capture_output=True, text=True)

    assert_tells_the_story(installed("demo"))
    assert installed("--help").returncode == 0
    for command, extra in (
        (["serve"], "mcp"),
        (["dashboard"], "web"),
        (["worker", "--temporal", "127.0.0.1:1"], "fleet"),
    ):
        done = installed(*command)
        assert (done.returncode, f"`{extra}` extra" in done.stderr) == (2, True)


def diagnoses(project, *flags):
    code, result = project.json("doctor", *flags)
    return code, {diagnosis["name"]: diagnosis for diagnosis in result["diagnoses"]}


def test_doctor_finds_a_working_set_up_in_order(project, gitlab):
    code, found = diagnoses(project)
    assert (code, [found[name]["status"] for name in ("git", "agent", "forge", "checks")]) == (0, ["ok"] * 4)
    assert project.calls() == []


def test_doctor_gives_a_fix_for_each_problem(project, gitlab):
    project.user_config.unlink()
    del project.env["GITLAB_TOKEN"]
    project.commit({"greeting.txt": "Hi\n"})
    code, found = diagnoses(project)
    assert (code, found["checks"]["status"]) == (1, "warning")
    assert "Install one" in found["agent"]["fix"] and "GITLAB_TOKEN" in found["forge"]["fix"]


def test_doctor_finds_a_missing_role_and_a_broken_prompt_as_run_would(project):
    project.configure({"id": "a", "roles": ["planner", "coder"]})
    code, found = diagnoses(project, "--quick")
    assert (code, found["agent"]["detail"]) == (1, "No executor has the role reviewer.")
    project.configure(phases={"qa": {"prompt": project.issue("qa.md", "{% if %}")}})
    assert "qa.md, line 1" in diagnoses(project, "--quick")[1]["agent"]["detail"]


def test_doctor_names_broken_configuration(project):
    project.commit({"earnest.toml": "[run]\nconcurency = 2\n"})
    code, found = diagnoses(project, "--quick")
    assert code == 1 and "concurrency" in found["repository"]["detail"]


def test_doctor_shows_why_a_check_is_red_and_sees_when_the_machine_is_mended(project):
    database = project.home / "database"
    project.commit({"earnest.toml": f'[[checks]]\nname = "tests"\nrun = "cat {database}"\n'})
    log = diagnoses(project)[1]["checks"]["fix"].removeprefix("The output is in ")
    assert "No such file" in Path(log).read_text()
    database.touch()
    assert diagnoses(project)[1]["checks"]["status"] == "ok"


def test_doctor_says_why_an_installed_bubblewrap_does_not_work_and_recommends_the_allowlist(project):
    (blocked := project.root / "blocked/bwrap").parent.mkdir()
    blocked.write_text("#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
    blocked.chmod(0o755)
    project.env["PATH"] = f"{blocked.parent}:{project.env['PATH']}"
    project.configure(run={"sandbox": "auto"})
    found = diagnoses(project, "--quick")[1]
    assert "AppArmor" in found["sandbox"]["fix"] and "allowlist" in found["network"]["fix"]
    refused = project.earnest("run", project.issue(), "--network", "allowlist")
    assert (refused.returncode, project.calls()) == (2, [])
    assert "needs the sandbox" in refused.stderr
