"""Checks that need a service, or that use something which other checks use too."""

import os
import socket
import sys
from pathlib import Path

import tomli_w

from tests.support.project import CHECK, GOOD, eventually

PYTHON = os.path.realpath(sys.executable)
FILES = {
    "name": "files",
    "run": f"cd {{dir}} && exec {PYTHON} -S -m http.server -b 127.0.0.1 {{port}}",
    "env": {"FILES_PORT": "{port}"},
}
CONNECTS = f"""{PYTHON} -S -c "import socket; socket.create_connection(('127.0.0.1', $FILES_PORT))" """


def configure(project, *checks, **tables):
    project.commit({"earnest.toml": tomli_w.dumps({"checks": [CHECK, *checks], **tables})})


def accepts(port):
    with socket.socket() as trial:
        return trial.connect_ex(("127.0.0.1", int(port))) == 0


def takes_the_table(project):
    """Fails if another check holds it, and notes that."""
    table = project.root / "table"
    return {
        "name": "rows",
        "run": f"mkdir {table} || {{ touch {table}.clash; exit 1; }}; sleep 0.5; rmdir {table}",
    }


def run_three(project):
    project.script({f"{n}:exec": [{"write": {**GOOD["write"], f"{n}.txt": "x"}}] for n in (1, 2, 3)})
    issues = project.json("run", *(project.issue(f"{n}.md") for n in (1, 2, 3)))[1]["issues"]
    return [issue["state"] for issue in issues]


def test_checks_and_the_coder_each_get_the_service_and_the_reviewer_does_not(project):
    configure(project, {"name": "files", "run": CONNECTS}, services=[FILES])
    project.script({"exec": [{"sh": f"{CONNECTS} && echo 'Hello, Ada' > greeting.txt"}]})
    assert project.run()["state"] == "ready"
    assert "FILES_PORT" not in project.calls("qa")[0]["env"]
    assert not accepts(project.calls("exec")[0]["env"]["FILES_PORT"])


def test_a_service_that_does_not_come_up_stops_the_issue_with_its_output_before_any_call(project):
    configure(project, services=[{"name": "db", "run": "echo no room on {port}; exit 1"}])
    issue = project.run()
    assert (issue["state"], issue["reason"], project.calls("exec")) == ("failed", "setup", [])
    assert "no room on" in issue["detail"]


def test_the_next_run_stops_a_service_that_outlived_a_kill(project):
    configure(project, services=[FILES | {"env": {"FILES_PORT": "{port}", "FILES_DIR": "{dir}"}}])
    project.script({"exec": [{"sh": "sleep 100"}, GOOD]})
    running = project.start("run", project.issue())
    env = eventually(lambda: project.calls("exec"))[0]["env"]
    running.kill()
    running.communicate()
    assert accepts(env["FILES_PORT"]) and Path(env["FILES_DIR"]).exists()
    assert project.run()["state"] == "ready"
    assert not accepts(env["FILES_PORT"]) and not Path(env["FILES_DIR"]).exists()


def test_an_exclusive_check_never_meets_another(project):
    configure(project, takes_the_table(project) | {"exclusive": True})
    assert run_three(project) == ["ready"] * 3
    assert not (project.root / "table.clash").exists()


def test_a_failure_beside_other_checks_is_tried_again_alone(project):
    together = project.root / "together"
    # The three changes' checks wait for each other, so that they are sure to clash.
    meet = f"ls ?.txt >> {together} && until [ $(wc -l < {together}) -ge 3 ]; do sleep 0.05; done; "
    check = takes_the_table(project)
    configure(project, check | {"run": meet + check["run"]})
    assert run_three(project) == ["ready"] * 3
    assert (project.root / "table.clash").exists() and not project.calls("loop")


def test_fresh_lets_an_issue_recover_from_a_failure_that_was_the_machines(project):
    (down := project.root / "down").touch()
    configure(project, {"name": "rows", "run": f"! grep -q Ada greeting.txt || test ! -e {down}"})
    assert project.run()["state"] == "blocked"
    down.unlink()
    assert project.run()["state"] == "blocked"
    assert project.run("--fresh")["state"] == "ready"
    assert project.phases() == ["spec", "exec", "loop", "qa"]
