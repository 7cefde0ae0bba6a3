import inspect
from typing import get_args

import pytest

from earnest.agents.catalog import CATALOG, harness_for, installed_harness, require_startable
from earnest.config.schema import Executor, HarnessName
from earnest.errors import EarnestError


@pytest.mark.parametrize("name", get_args(HarnessName))
def test_each_harness_has_traits_and_can_be_called(name):
    assert name in CATALOG
    assert inspect.iscoroutinefunction(harness_for(name).call)


def test_the_first_installed_harness_is_found(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert installed_harness() is None
    for program in ("aider", "codex"):
        (tmp_path / program).touch(mode=0o755)
    assert installed_harness() == "codex"


@pytest.mark.parametrize(
    ("executor", "words"),
    [
        (Executor("a", "codex"), "npm install -g @openai/codex"),
        (Executor("a", "command", ("/no/such/agent",)), "/no/such/agent, which was not found"),
        (Executor("a", "openai"), "names no model"),
        (Executor("a", "command", ("sh",), env={"A": "${ONE}", "B": "${TWO}"}), "needs ONE, TWO"),
    ],
)
def test_a_problem_is_told_before_any_call(at_home, executor, words):
    with pytest.raises(EarnestError, match=words):
        require_startable(executor)


def test_a_missing_extra_is_told(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda _: None)
    with pytest.raises(EarnestError, match="`acp` extra"):
        require_startable(Executor("a", "acp", ("sh",)))


@pytest.mark.parametrize("program", ["sh", "./tools/agent"])
def test_a_program_on_the_path_or_in_the_tree_is_no_problem(at_home, program):
    assert require_startable(Executor("a", "command", (program,))) is None


def test_only_what_is_asked_and_cannot_be_enforced_is_said():
    demands = {"max_turns": 5, "effort": "high", "isolated": True}
    assert CATALOG["claude"].unenforceable(Executor("a", "claude", **demands), mcp=True) == []
    [always] = CATALOG["gemini"].unenforceable(Executor("a", "gemini"))
    assert "GEMINI.md" in always
    assert len(CATALOG["gemini"].unenforceable(Executor("a", "gemini", **demands), mcp=True)) == 5


@pytest.mark.parametrize("name", ["aider", "opencode", "acp"])
def test_an_effort_that_the_program_may_drop_is_said(name):
    assert "`effort`" in "".join(CATALOG[name].unenforceable(Executor("a", name, effort="high")))


def test_a_forge_token_in_an_executors_variables_is_not_dropped_in_silence(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "dummy-token-1234")
    executor = Executor("a", "claude", env={"MINE": "${GITHUB_TOKEN}", "GH_TOKEN": "x", "OTHER": "y"})
    [sentence] = CATALOG["claude"].unenforceable(executor)
    assert "is not given MINE, GH_TOKEN:" in sentence
