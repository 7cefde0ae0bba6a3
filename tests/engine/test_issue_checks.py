"""An issue's checks do not get weaker without the user's word, and its report reproduces."""

import re
import shlex
from pathlib import Path

import pytest
import tomli_w

from earnest.config.detect import Detected
from earnest.config.schema import Check
from earnest.evidence import config
from tests.support.project import BAD, CHECK, error

STRICT = tomli_w.dumps({"checks": [CHECK]})
LAX = tomli_w.dumps({"checks": [{"name": "greeting", "run": "true"}]})


@pytest.fixture
def halted(project):
    """Its next coder writes what only the strict check rejects."""

    def halt():
        project.script({"exec": [error("billing"), BAD]})
        assert project.run()["state"] == "halted"

    return halt


@pytest.mark.parametrize("theirs", [LAX, None])
def test_another_branchs_checks_are_taken_only_with_force(project, halted, theirs):
    halted()
    project.git("switch", "-qc", "experiment")
    project.commit({"earnest.toml": theirs})
    resumed = project.earnest("resume", 1)
    assert "keeps the checks that it had" in resumed.stderr
    assert (resumed.returncode, project.run()["state"]) == (1, "blocked")
    assert project.run("--force")["state"] == ("ready" if theirs else "needs_review")


def test_stashing_an_edit_is_no_word_and_an_edit_is(project, halted):
    project.commit({"earnest.toml": LAX})
    (project.repo / "earnest.toml").write_text(STRICT)
    halted()
    project.git("stash")
    assert project.run()["state"] == "blocked"
    (project.repo / "earnest.toml").write_text(LAX.replace("true", "exit 0"))
    assert project.run()["state"] == "ready"


def test_a_checkout_that_lags_behind_the_base_is_judged_by_the_bases_checks(project):
    project.commit({"earnest.toml": LAX})
    project.git("branch", "old")
    project.commit({"earnest.toml": STRICT})
    project.git("switch", "-q", "old")
    project.script({"exec": [BAD]})
    assert project.run("--base", "main")["state"] == "blocked"


def test_detected_checks_follow_the_project_and_not_a_new_version_of_earnest(project, halted, monkeypatch):
    def detecting(command):
        def detect(files):
            return Detected(checks=(Check("greeting", "true" if "lax" in files.paths() else command),))

        monkeypatch.setattr(config, "detect", detect)

    project.commit({"earnest.toml": None})
    detecting(CHECK["run"])
    halted()
    detecting("exit 0")
    assert project.run()["state"] == "blocked"
    detecting(CHECK["run"])
    assert project.run()["state"] == "blocked"
    project.commit({"lax": ""})
    assert project.run()["state"] == "ready"


@pytest.mark.parametrize("committed", [STRICT, LAX, None])
def test_the_reports_command_gives_the_reports_verdict(project, committed):
    project.commit({"earnest.toml": committed})
    (project.repo / "earnest.toml").write_text(STRICT)
    project.script({"exec": [BAD]})
    command = re.search("Reproduce: `(.*)`", Path(project.run()["report"]).read_text())[1]
    assert project.json(*shlex.split(command)[1:])[1]["verdict"] == "failed"
    assert ("--rules" in command) == (committed != STRICT)
