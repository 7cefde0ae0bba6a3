import resource
from dataclasses import replace

import pytest

from earnest.errors import EarnestError
from tests.agents.bench import DONE
from tests.support.agents import CODEX, KEY

pytestmark = pytest.mark.programs


def test_the_schema_goes_out_strict_and_its_nulls_do_not_come_back(bench):
    answer = {"summary": None, "criteria": [{"id": "AC-1", "status": "met", "evidence": None}]}
    reply = bench.call(CODEX, CODEX.result(answer), writes=False, effort="max")
    assert reply.result == {"criteria": [{"id": "AC-1", "status": "met"}]}
    body = bench.model.requests[0].body
    assert body["text"]["format"]["schema"]["required"] == ["summary", "criteria"]
    assert body["reasoning"]["effort"] == "xhigh"


@pytest.mark.parametrize("sandboxed", [False, True])
def test_a_reviewer_can_read_the_tree(bench, sandboxed):
    if sandboxed:
        bench.use_sandbox()
    bench.call(CODEX, CODEX.shell("tr a-z A-Z < greeting.txt"), CODEX.result(DONE), writes=False)
    assert "HELLO" in bench.model.requests[-1].text


def test_its_own_sandbox_lets_builds_write_their_caches(bench):
    # The test's home lies in the temporary folder, which Codex would leave writable.
    flags = ["-c", "sandbox_workspace_write.exclude_slash_tmp=true"]
    steps = [CODEX.shell("touch ~/.cache/pip/wheel ~/other"), CODEX.result(DONE)]
    bench.call(CODEX, steps, executor={"flags": flags})
    assert (bench.project.home / ".cache/pip/wheel").exists()
    assert not (bench.project.home / "other").exists()


def test_a_server_that_is_down_is_an_outage_and_not_a_timeout(bench):
    table = CODEX.executor(bench.project, bench.model)
    bench.model.close()
    assert bench.run(table, timeout=60).failure.kind == "outage"


def test_a_temporary_file_that_cannot_be_written_is_named(bench):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (16, limits[1]))
    try:
        with pytest.raises(EarnestError, match=r"Cannot write .*schema\.json"):
            bench.run({"id": "codex", "harness": "codex", "command": ["true"]})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def with_its_own_provider(bench, monkeypatch):
    """Codex's built-in provider, at the model server, with the key only in the user's environment."""
    table = CODEX.executor(bench.project, bench.model)
    monkeypatch.setenv("OPENAI_API_KEY", table["env"].pop("OPENAI_API_KEY"))
    bench.model.play(CODEX.result(DONE))
    return table | {"flags": ["-c", f'openai_base_url="{bench.model.url}/v1"', *table["flags"][4:]]}


def test_the_usual_variable_is_its_key_unless_it_has_a_login(bench, monkeypatch):
    table = with_its_own_provider(bench, monkeypatch)
    bench.run(table)
    (bench.project.home / ".codex/auth.json").write_text('{"OPENAI_API_KEY": "its-own-dummy"}')
    bench.run(table)
    keys = [asked.headers.get("authorization") for asked in bench.model.requests]
    assert keys == [f"Bearer {KEY}", "Bearer its-own-dummy"]


def test_not_being_logged_in_is_a_failure_to_sign_in(bench):
    table = CODEX.executor(bench.project, bench.model)
    del table["env"]["OPENAI_API_KEY"]
    bench.use_sandbox()
    bench.launcher = replace(bench.launcher, network="allowlist")
    failure = bench.run(table | {"flags": table["flags"][4:]}, timeout=60).failure
    assert failure.kind == "auth", failure
