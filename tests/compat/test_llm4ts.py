import json

import pytest

from earnest.compat.llm4ts import read_roster
from earnest.config.constraints import problems_within
from earnest.config.layers import settings_of
from earnest.config.schema import Cooldown, Executor


@pytest.fixture
def read(tmp_path):
    def read(content, encoding="utf-8"):
        text = content if isinstance(content, str) else json.dumps({"executors": content}, indent=1)
        (tmp_path / "roster.json").write_text(text, encoding, newline="\r\n")
        return read_roster(tmp_path / "roster.json").layer

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_roster_keeps_its_meaning_and_its_own_defaults(read, encoding):
    both = {"id": "a", "harness": "claude", "roles": ["coder", "judge"], "slots": 3, "model": None}
    tuned = {"id": "b", "harness": "codex", "cooldown": {"usageLimit": "2 hours"}, "env": {"myKey": "${K}"}}
    assert settings_of([read([both, tuned], encoding)]).executors == (
        Executor("a", "claude", roles=("coder", "judge"), slots=3, coder_slots=2),
        Executor("b", "codex", slots=1, cooldown=Cooldown("2 hours"), env={"myKey": "${K}"}),
    )


@pytest.mark.parametrize(
    ("fields", "address"),
    [
        ({"harness": "ollama"}, "http://localhost:11434/v1"),
        ({"harness": "ollama", "baseUrl": "http://box:1/"}, "http://box:1/v1"),
        ({"harness": "lm-studio", "baseUrl": "http://box:1/v1"}, "http://box:1/v1"),
    ],
)
def test_a_local_server_is_driven_through_its_openai_api(read, fields, address):
    [executor] = settings_of([read([{"id": "a", **fields}])]).executors
    assert (executor.harness, executor.base_url) == ("openai", address)


def test_gemini_s_api_gets_gemini_s_key(read):
    [executor] = settings_of([read([{"id": "a", "harness": "gemini-api"}])]).executors
    assert executor.env == {"OPENAI_API_KEY": "${GEMINI_API_KEY}"}


def test_comments_and_trailing_commas_are_allowed(read):
    assert (
        read('{"executors": [ // ours\n{"id": "a", "harness": "codex"},]}').table["executors"][0]["id"] == "a"
    )


def test_a_whole_number_may_have_a_point(read):
    layer = read([{"id": "a", "harness": "codex", "slots": 2.0, "priority": {"coder": 3.0}}])
    assert settings_of([layer]).executors == (Executor("a", "codex", slots=2, priority={"coder": 3}),)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ('{\n"executors": [', "not valid JSON: Expecting value: line 2"),
        ("[]", 'expected {"executors"'),
        ([{"id": "a", "harness": "codex", "coderSlots": 2}], "coder_slots: is more than slots"),
        ([{"id": "a", "harness": "codex"}] * 2, "two executors have this id"),
        ([{"id": "a", "harness": "ollama", "roles": ["coder"]}], "cannot be a coder"),
        ([{"id": "a", "harness": ["codex"]}], "harness: expected one of"),
    ],
)
def test_a_mistake_is_named_with_the_file(read, content, said):
    problem = problems_within(read(content))[0]
    assert problem.source.endswith("roster.json")
    assert said in str(problem)
