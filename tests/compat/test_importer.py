"""`earnest import`: settings and rosters."""

import json
import tomllib

import pytest

from tests.support.sequant import imported, put, put_state, tracked

SETTINGS = """{
  // As a team left it
  "version": "1.0",
  "run": {
    "timeout": 900, "concurrency": 3, "maxIterations": 5.0, "qualityLoop": false, "sequential": false,
    "defaultBase": "größe", "effortEscalation": true, "autoWaitMinutes": "soon", "smartTests": true,
    "phases": {"exec": {"model": "opus", "effort": "high"}, "dance": {"model": "opus"}}, /* odd */ "typo": 1,
  },
  "ready": {"policy": "a-plus"}
}
"""
RUN = {"timeout": 900, "max_iterations": 5, "base": "größe", "escalate_effort": True, "policy": "a-plus"}
CODEX = {"id": "second", "harness": "codex", "roles": ["reviewer"]}


def config(project):
    return tomllib.loads((project.repo / "earnest.toml").read_text())


def reasons(outcome):
    return {problem["key"]: problem["message"] for problem in outcome["left_out"]}


def put_roster(folder, *executors):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "roster.json").write_text(json.dumps({"executors": executors}))


def snapshot(project):
    return {path: path.is_file() and path.read_bytes() for path in project.root.rglob("*")}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_settings_carry_over_and_the_rest_is_listed(project, encoding):
    put(project, "settings.json", "").write_text(SETTINGS, encoding=encoding, newline="\r\n")
    outcome = imported(project)
    assert config(project)["run"] == RUN
    assert config(project)["phases"] == {"exec": {"model": "opus", "effort": "high"}}
    left_out = ["qualityLoop", "autoWaitMinutes", "smartTests", "phases.dance", "typo"]
    assert list(reasons(outcome)) == [f"run.{key}" for key in left_out]
    assert reasons(outcome)["run.autoWaitMinutes"] == "expected a whole number from 0, not 'soon'"


@pytest.mark.parametrize(
    "own",
    [
        "# Ours\n[run]\ntimeout = 60  # CI is quick\n\n# The model\n[phases.qa]\nmodel = 'haiku'\n",
        "# Ours\r\nrun.timeout = 60  # CI is quick\r\nphases.qa.model = 'haiku'",
        "run = {timeout = 60}  # CI is quick\nphases = {qa = {model = 'haiku'}}\n",
    ],
)
def test_an_existing_file_keeps_its_values_and_comments(project, own):
    path = project.repo / "earnest.toml"
    path.write_bytes(own.encode())
    put(project, "settings.json", SETTINGS)
    assert "earnest.toml has another value" in reasons(imported(project))["run.timeout"]
    assert config(project)["run"] == RUN | {"timeout": 60}
    assert config(project)["phases"] == {
        "qa": {"model": "haiku"},
        "exec": {"model": "opus", "effort": "high"},
    }
    assert all(line.partition("#")[2] in path.read_text() for line in own.splitlines())
    assert (b"\r\n" in path.read_bytes()) == ("\r\n" in own)


def test_a_broken_or_linked_file_is_left_as_it_is(project):
    path, elsewhere = project.repo / "earnest.toml", project.root / "elsewhere.toml"
    put(project, "settings.json", SETTINGS)
    path.write_text("[run\n")
    assert "not valid TOML" in reasons(imported(project))["run.timeout"]
    assert path.read_text() == "[run\n"
    path.unlink()
    path.symlink_to(elsewhere)
    assert "is a link" in reasons(imported(project))["run.timeout"]
    assert not elsewhere.exists()


def test_a_dry_run_foretells_the_import_and_a_second_import_changes_nothing(project):
    sources = [put(project, "settings.json", SETTINGS), put_state(project, tracked(1, "ready_for_merge"))]
    put_roster(project.home / ".config/llm4ts", CODEX)
    before = snapshot(project)
    foretold = imported(project, "--dry-run")
    assert snapshot(project) == before
    assert imported(project) == foretold | {"dry_run": False}
    assert [path.read_bytes() for path in sources] == [before[path] for path in sources]
    written = config(project), project.user_config.read_text()
    assert project.earnest("import").stdout.startswith("Nothing new to import.\nNot carried over:\n")
    assert (config(project), project.user_config.read_text()) == written


def test_aiders_settings_become_an_executor(project):
    aider = {"model": "gpt-5", "editFormat": "diff", "extraArgs": ["--no-git"]}
    put(project, "settings.json", {"run": {"agent": "aider", "aider": aider}})
    imported(project)
    flags = ["--edit-format", "diff", "--no-git"]
    assert config(project)["executors"] == [
        {"id": "aider", "harness": "aider", "model": "gpt-5", "flags": flags}
    ]
    assert config(project)["run"] == {"agent": "aider"}


def test_half_an_emoji_is_no_obstacle(project):
    put(project, "settings.json", {"run": {"phases": {"qa": {"model": "cut \ud83d"}}}})
    put_state(project, tracked(1, "merged", title="Cut \ud83d"))
    assert imported(project)["issues"][0]["title"] == "Cut ?"
    assert config(project)["phases"]["qa"]["model"] == "cut ?"


def test_each_roster_goes_to_its_own_file_and_only_whole_executors_go(project):
    project.user_config.unlink()
    keyed = {**CODEX, "env": {"KEY": "ghp_" + "a1B2" * 9}, "cooldown": {"usageLimit": "1h"}}
    odd = {"id": "odd", "harness": "claude", "roles": ["poet"]}
    put_roster(project.home / ".config/llm4ts", keyed, odd, {"id": "pi", "harness": "pi", "roles": ["coder"]})
    put_roster(project.repo / ".llm4ts", {**keyed, "id": "leaky"}, {**CODEX, "id": "third"})
    outcome = imported(project)
    own = tomllib.loads(project.user_config.read_text())["executors"]
    assert own == [{**keyed, "slots": 1, "cooldown": {"usage_limit": "1h"}}]
    assert project.user_config.stat().st_mode & 0o077 == 0
    assert config(project)["executors"] == [{**CODEX, "id": "third", "slots": 1}]
    assert list(reasons(outcome)) == ["executors[odd].roles[1]", "", "executors[leaky]"]
    assert "ghp_" not in json.dumps(outcome)


def test_importing_a_repositorys_roster_is_no_consent_to_it(project):
    put_roster(project.repo / ".llm4ts", {**CODEX, "flags": {"config": "x"}})
    assert "earnest trust" in project.earnest("import").stderr
    assert "not trusted" in project.earnest("run", project.issue()).stderr


def test_damaged_files_are_named_and_the_others_imported(project):
    assert project.earnest("import").stdout.startswith("Nothing to import")
    put(project, "settings.json", '{\n// Fine\n"run": {"timeout": }}')
    put_state(project, tracked(1, "merged"), tracked(2, "flying"))
    put(project, "metrics.json", {"version": 2, "runs": []})
    put(project, "logs/run-cut.json", '{"version": 1, "iss')
    put_roster(project.repo / ".llm4ts", "nobody")
    outcome = imported(project)
    assert [(p["source"].rpartition("/")[2], p["key"]) for p in outcome["damaged"]] == [
        ("settings.json", ""),
        ("state.json", "issues.2"),
        ("metrics.json", ""),
        ("run-cut.json", ""),
        ("roster.json", ""),
    ]
    assert "line 3" in outcome["damaged"][0]["message"]
    assert [issue["id"] for issue in outcome["issues"]] == ["1"]
