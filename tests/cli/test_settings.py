import json

import click
import pytest
from click.testing import CliRunner

from earnest.cli.settings import option_flags, overrides_from, phase_flags, settings_for
from earnest.config.schema import Executor
from earnest.errors import EarnestError
from earnest.git.repository import Repository


@click.command()
@option_flags(hidden=["mcp"])
@phase_flags
def probe(**flags):
    click.echo(json.dumps(overrides_from(flags)))


def overrides(*args):
    return json.loads(CliRunner().invoke(probe, [*map(str, args)], catch_exceptions=False).stdout)


def settings(project, *args, **more):
    return settings_for(Repository.containing(project.repo), overrides(*args), **more)


def ids(project, *args):
    return [executor.id for executor in settings(project, *args).executors]


def install(project, monkeypatch, *programs):
    folder = project.root / "agents"
    folder.mkdir()
    for program in programs:
        (folder / program).touch(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{project.env['PATH']}")


def test_an_absent_flag_overrides_nothing(at_home):
    assert overrides() == {}


def test_flags_and_variables_become_plain_settings(at_home, monkeypatch):
    monkeypatch.chdir(at_home.repo)
    monkeypatch.setenv("EARNEST_TIMEOUT", "5")
    monkeypatch.setenv("EARNEST_PR", "true")
    flags = "-q --no-pr --max-cost 1.5 --auto-wait 0 --phases exec,qa --roster r.json"
    assert overrides(*flags.split(), "--models", "m", "--efforts", "qa=low, exec=max") == {
        "run": {"quality_loop": True, "pr": False, "max_cost": 1.5, "auto_wait": 0, "timeout": 5}
        | {"phases": ["exec", "qa"], "roster": str(at_home.repo / "r.json")},
        "phases": {"default": {"model": "m"}, "qa": {"effort": "low"}, "exec": {"effort": "max"}},
    }


def test_help_shows_the_schema_s_words_and_no_hidden_flag():
    text = " ".join(CliRunner().invoke(probe, ["--help"]).stdout.split())
    assert "--concurrency N How many issues run at once. [default: 3]" in text
    assert "--no-mcp" not in text


@pytest.mark.parametrize("number", ["0", "-1", "+2", "1.5", "1_000", "1e3", "٣", "30m", ""])
def test_a_number_is_digits_only(at_home, number):
    with pytest.raises(EarnestError, match=r"the command line: run\.timeout: expected a whole number"):
        settings(at_home, "--timeout", number)


@pytest.mark.parametrize("text", ["a,qa=b", "a,b", "qa=", "=a", "qa=a,qa=b", ""])
def test_models_are_one_for_all_or_one_for_each(at_home, text):
    with pytest.raises(EarnestError, match="--models cannot be read"):
        overrides("--models", text)


def test_the_roster_is_narrowed_and_leaves_out_the_disabled(at_home):
    at_home.configure({"id": "a"}, {"id": "b"}, {"id": "c", "disabled": True})
    assert (ids(at_home), ids(at_home, "--executors", "b")) == (["a", "b"], ["b"])


def test_a_flag_s_executors_beat_a_file_s_agent(at_home):
    at_home.configure({"id": "a"}, {"id": "b"}, run={"agent": "a"})
    assert (ids(at_home), ids(at_home, "--executors", "b")) == (["a"], ["b"])


def test_a_flag_s_choice_of_agents_beats_a_variable_s(at_home, monkeypatch):
    at_home.configure({"id": "a"}, {"id": "b"})
    monkeypatch.setenv("EARNEST_AGENT", "a")
    assert (ids(at_home), ids(at_home, "--executors", "b")) == (["a"], ["b"])
    monkeypatch.delenv("EARNEST_AGENT")
    monkeypatch.setenv("EARNEST_EXECUTORS", "a")
    assert (ids(at_home), ids(at_home, "--agent", "b")) == (["a"], ["b"])


def test_one_agent_is_an_executor_or_a_harness_and_takes_every_role(at_home, monkeypatch):
    install(at_home, monkeypatch, "claude", "codex")
    at_home.configure({"id": "a"}, {"id": "cheap", "harness": "codex", "model": "m", "roles": ["judge"]})
    for name in ("cheap", "codex"):
        assert settings(at_home, "--agent", name).executors == (Executor("cheap", "codex", model="m"),)
    assert settings(at_home, "--agent", "claude-code").executors == (Executor("claude", "claude"),)


@pytest.mark.parametrize(
    ("executor", "flags", "said"),
    [
        ({}, ["--agent", "claud"], "run.agent: unknown agent 'claud'; did you mean 'claude'"),
        ({}, ["--executors", "a,z"], "unknown executor 'z'; use one of: a"),
        ({}, ["--agent", "a", "--executors", "a"], "run.agent: cannot be given together with executors"),
        ({"model": "--yolo"}, [], "model: expected a model's name, not '--yolo'"),
        ({"model": ""}, [], "model: expected a model's name"),
        ({}, ["--models", "qa=--yolo"], "phases.qa.model: expected a model's name"),
        ({}, ["--executors", ""], "nobody is left"),
        ({}, ["--roster", "/gone.json"], "/gone.json: cannot be read"),
        ({"disabled": True}, [], "config.toml: executors: nobody is left"),
        ({"env": {"KEY": "${UNSET_KEY}"}}, [], "needs UNSET_KEY"),
        ({"harness": "codex"}, [], "runs codex, which was not found"),
        ({}, ["--roster", "none"], "No coding agent was found"),
    ],
)
def test_a_roster_that_cannot_work_is_refused(at_home, executor, flags, said):
    at_home.configure({"id": "a", **executor})
    with pytest.raises(EarnestError, match=said):
        settings(at_home, *flags)


def test_a_broken_executor_is_not_also_called_unknown(at_home):
    at_home.configure({"id": "a", "harness": "clade"})
    with pytest.raises(EarnestError, match="has a problem"):
        settings(at_home, "--agent", "a")


def test_with_no_roster_the_first_installed_agent_serves_and_is_named(at_home, monkeypatch, capsys):
    at_home.user_config.unlink()
    assert settings(at_home, needs_agent=False).executors == ()
    install(at_home, monkeypatch, "aider", "codex")
    assert ids(at_home) == ["codex"]
    assert capsys.readouterr() == ("", "Using codex, the first agent that is installed.\n")


def test_a_roster_file_replaces_the_configured_executors(at_home, monkeypatch, capsys):
    install(at_home, monkeypatch, "codex")
    entries = [{"id": "x", "harness": "codex"}, {"id": "y", "harness": "cursor"}]
    assert ids(at_home, "--roster", at_home.issue("r.json", json.dumps({"executors": entries}))) == ["x"]
    assert "left out 'y', since Earnest cannot drive cursor" in capsys.readouterr().err
    ours = at_home.issue("r.toml", 'executors = [{ id = "z", harness = "codex" }]')
    assert ids(at_home, "--roster", ours) == ["z"]
