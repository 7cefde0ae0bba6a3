"""The MCP server, through the official client, which also holds each result to its schema."""

import json
import time
from contextlib import asynccontextmanager

import anyio
import psutil
import pytest
from mcp import Client, MCPError

from earnest.git.repository import Repository
from earnest.mcp_server.server import server_for
from tests.support.commands import InProcessProject
from tests.support.project import GOOD, error, eventually

pytestmark = pytest.mark.anyio


@pytest.fixture
def project(tmp_path, clean_path):
    return InProcessProject(tmp_path, clean_path)


@asynccontextmanager
async def connected(project):
    async with Client(server_for(Repository.containing(project.repo))) as client:
        yield client


async def result_of(client, tool, heard=None, **arguments):
    async def hear(progress, _total, message):
        assert progress == len(heard) + 1
        heard.append(message)

    result = await client.call_tool(tool, arguments, progress_callback=None if heard is None else hear)
    assert not result.is_error, result.content
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def until(condition):
    await anyio.to_thread.run_sync(eventually, condition)


async def test_a_run_reports_progress_and_can_be_read_afterwards(at_home):
    at_home.script({"exec": [{**GOOD, "sh": "seq -f %0999g 300"}]})
    heard = []
    async with connected(at_home) as client:
        ran = await result_of(client, "earnest_run", heard, issues=[at_home.issue("7-greet.md")])
        assert [issue["state"] for issue in ran["issues"]] == ["ready"]
        assert "#7 exec: scripted is working" in heard
        assert heard[-1].startswith("#7 ready")
        for issue in (7, "7", "#7"):
            assert await result_of(client, "earnest_status", issue=issue) == ran

        timeline = await result_of(client, "earnest_logs", issue=7)
        assert [line.partition(" ")[2] for line in timeline["text"].split("\n")] == heard
        report = await result_of(client, "earnest_logs", issue=7, kind="report", lines=1)
        assert (report["text"], report["truncated"]) == (
            "## Ready for a person to merge",
            True,
        )
        output = await result_of(client, "earnest_logs", issue=7, kind="transcript", name="exec", lines=10**6)
        assert output["truncated"]
        assert output["text"].endswith("0300")
        assert len(json.dumps(output)) < 50_000
        missing = await client.call_tool("earnest_logs", {"issue": 7, "kind": "check"})
        assert (missing.is_error, "prompt (spec)" in missing.content[0].text) == (True, True)


async def test_a_wait_is_not_silent_and_cancelling_ends_it(at_home, monkeypatch):
    monkeypatch.setattr("earnest.mcp_server.progress.BEAT_SECONDS", 0.2)
    at_home.script({"spec": [error("usage_limit", resets_at=int(time.time()) + 600)]})
    heard = []
    async with connected(at_home) as client:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(
                lambda: result_of(client, "earnest_run", heard, issues=[at_home.issue()], auto_wait=60)
            )
            await until(
                lambda: sum("still going" in told and "#1 waiting until" in told for told in heard) > 1
            )
            tasks.cancel_scope.cancel()
        await until(lambda: at_home.json("status")[1]["issues"][0]["state"] == "interrupted")


async def test_a_run_holds_the_issues_lock_and_cancelling_it_keeps_the_work(at_home):
    busy = at_home.root / "busy"
    at_home.script({"exec": [{"sh": f"echo x > half.txt; touch {busy}; sleep 120"}, GOOD]})
    async with connected(at_home) as client:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(lambda: result_of(client, "earnest_run", issues=[at_home.issue()]))
            await until(busy.exists)
            [second] = (await result_of(client, "earnest_run", issues=[at_home.issue()]))["issues"]
            assert (second["state"], second["reason"]) == ("failed", "locked")
            tasks.cancel_scope.cancel()
        await until(lambda: at_home.json("status")[1]["issues"][0]["state"] == "interrupted")
        assert not psutil.pid_exists(at_home.calls("exec")[0]["pid"])

        [again] = (await result_of(client, "earnest_run", issues=[at_home.issue()]))["issues"]
    assert (again["state"], at_home.phases()) == ("ready", ["spec", "exec", "exec", "qa"])
    assert "half.txt" in at_home.files(again["branch"])


async def test_verify_gives_a_red_change_as_a_result(at_home):
    base, heard = at_home.git("rev-parse", "HEAD"), []
    head = at_home.commit({"greeting.txt": "Go away\n"})
    (at_home.repo / "greeting.txt").write_text("Hello again\n")
    async with connected(at_home) as client:
        found = await result_of(client, "earnest_verify", heard, base=base)
    assert (found["verdict"], found["head"], found["fixed_tests"]) == ("failed", head, [])
    assert [(check["name"], check["passed"]) for check in found["checks"]] == [("greeting", False)]
    assert "Go away" in found["checks"][0]["output"]
    assert "uncommitted changes are not part" in heard[0]
    assert found["log"] == heard


async def test_what_cannot_start_is_a_tool_error_with_its_cause(at_home):
    mistakes = [
        ("earnest_status", {"issue": 9}, "has not run 9"),
        ("earnest_logs", {}, "missing required field `issue`"),
        ("earnest_run", {"issues": []}, "length >= 1"),
        ("earnest_run", {"issues": ["a\0.md"]}, "issues[0]"),
        ("earnest_run", {"issues": ["missing.md"]}, "Cannot read the issue file"),
        ("earnest_run", {"issues": [at_home.issue()], "phases": ["exce"]}, "exce"),
        ("earnest_run", {"issues": [1], "sandbox": "off"}, "unknown field `sandbox`"),
        ("earnest_verify", {"checks": ["true"]}, "The arguments are: base, head, fresh"),
        ("earnest_verify", {"base": "nowhere"}, "nowhere"),
    ]
    async with connected(at_home) as client:
        for tool, arguments, words in mistakes:
            result = await client.call_tool(tool, arguments)
            assert result.is_error
            assert words in result.content[0].text
    assert at_home.calls() == []


async def test_the_configuration_is_a_resource_without_its_secrets(at_home):
    agent = {
        "id": "mine",
        "harness": "aider",
        "command": ["aider", "--api-key", "hush1", "--token=hush2", "--verbose"],
        "flags": {"openai-api-key": "hush3"},
        "env": {"LICENCE": "hush4", "HOME_TOO": "${HOME}"},
        "health": "http://me:hush5@localhost/up?api_key=hush6&deep=1",
    }
    setup = "NPM_TOKEN='hush 7' npm ci && curl -H 'Authorization: Basic hush8' --password hush9"
    at_home.configure(agent, workspace={"setup": setup})
    async with connected(at_home) as client:
        listed = [resource.uri for resource in (await client.list_resources()).resources]
        text = (await client.read_resource("earnest://config")).contents[0].text
        at_home.user_config.write_text("[run]\nconcurency = 1\n")
        with pytest.raises(MCPError, match="concurency"):
            await client.read_resource("earnest://config")
    assert listed == ["earnest://state", "earnest://config"]
    assert "hush" not in text
    config = json.loads(text)
    assert config["run"]["max_iterations"] == 3
    assert config["executors"][0]["env"] == {"LICENCE": "[redacted]", "HOME_TOO": "${HOME}"}
    assert config["executors"][0]["command"][2:] == ["[redacted]", "--token=[redacted]", "--verbose"]
    assert config["workspace"]["setup"].startswith("NPM_TOKEN=[redacted] npm ci")
