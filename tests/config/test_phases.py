import pytest

from earnest.config.load import load_settings
from earnest.config.phases import registry
from earnest.config.schema import Settings
from earnest.core.phases import PhaseRegistry


def test_without_settings_the_phases_are_the_built_in_ones():
    assert registry(Settings()).phases == PhaseRegistry().phases


def test_a_table_adjusts_its_phase_alone(write):
    root = write(
        'mcp_servers.db.command = ["db"]\n'
        '[phases.test]\nlabels = []\nmcp = ["db"]\norder = 99\nprompts.codex = "earnest.toml"',
        '[phases.test]\nmodel = "m"\nprompt = "config.toml"',
    )
    phases = registry(load_settings(root))
    test = phases["test"]
    assert (test.model, test.labels, test.mcp, phases["qa"].model) == ("m", (), ("db",), None)
    assert test.prompt == str(root.parent / "earnest/config.toml")
    assert test.harness_prompts == (("codex", str(root / "earnest.toml")),)
    assert phases.in_order(["test", "verify"]) == ("verify", "test")


def test_a_value_for_every_phase_beats_earlier_sources_but_not_its_own(write):
    root = write(
        'phases.exec = { model = "file", effort = "max" }\nphases.default = { effort = "low" }',
    )
    phases = registry(load_settings(root, {"phases": {"default": {"model": "flag"}}}))
    assert [(phases[name].model, phases[name].effort) for name in ("exec", "qa")] == [
        ("flag", "max"),
        ("flag", "low"),
    ]


@pytest.mark.parametrize(
    ("table", "role", "result", "writes", "runs_programs"),
    [
        ('stage = "build"', "coder", "work", True, False),
        ('stage = "prepare", role = "coder"', "coder", "work", True, False),
        ('stage = "prepare"', "reviewer", "report", False, False),
        ('stage = "inspect"', "verifier", "report", False, True),
        ('stage = "review"', "reviewer", "review", False, False),
    ],
)
def test_a_phase_of_one_s_own_follows_from_stage_and_role(write, table, role, result, writes, runs_programs):
    own = registry(load_settings(write(f'phases.own = {{ prompt = "earnest.toml", {table} }}')))["own"]
    assert (own.role, own.result, own.writes, own.runs_programs) == (role, result, writes, runs_programs)


def test_a_phase_of_one_s_own_comes_after_its_stage_s_main_one(write):
    root = write(
        'run.phases = ["qa", "docs", "exec"]\nphases.docs = {stage = "build", prompt = "earnest.toml"}'
    )
    settings = load_settings(root)
    assert registry(settings).in_order(settings.run.phases) == ("exec", "docs", "qa")
