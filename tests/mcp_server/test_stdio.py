"""`earnest serve` as a process."""

import json
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from mcp import Client, StdioServerParameters

from tests.support.commands import output_of
from tests.support.project import BIN, eventually


def stall(project):
    busy = project.root / "busy"
    project.script({"exec": [{"sh": f"echo x > half.txt; touch {busy}; sleep 120"}]})
    return busy


def assert_stopped_with_its_work(project):
    [issue] = json.loads(output_of(project, "status", "--json"))["issues"]
    assert issue["state"] == "interrupted"
    assert not psutil.pid_exists(project.calls("exec")[0]["pid"])
    assert Path(issue["worktree"], "half.txt").read_text() == "x\n"


@pytest.mark.anyio
async def test_the_official_client_runs_an_issue_and_abort_stops_only_that(at_home):
    busy, aborts = stall(at_home), []
    at_home.issue()
    command = StdioServerParameters(
        command=str(BIN / "earnest"),
        args=["serve", "--repository", "repo"],
        env=at_home.env,
        cwd=at_home.root,
    )

    async def abort_in_exec(_progress, _total, message):
        if message == "#1 exec: scripted is working":
            eventually(busy.exists)
            aborts.append(at_home.start("abort", 1))

    async with Client(command) as client:
        result = await client.call_tool(
            "earnest_run", {"issues": ["../1.md"]}, progress_callback=abort_in_exec
        )
        assert result.structured_content["issues"][0]["state"] == "interrupted"
        assert aborts[0].wait() == 0
        tools = {tool.name: tool.annotations.read_only_hint for tool in (await client.list_tools()).tools}
    assert tools == {
        "earnest_run": False,
        "earnest_answer": False,
        "earnest_approve": False,
        "earnest_revise": False,
        "earnest_status": True,
        "earnest_logs": True,
        "earnest_verify": False,
    }
    assert_stopped_with_its_work(at_home)


@pytest.mark.parametrize(("how", "code"), [("the client goes away", 0), ("a signal", 128 + signal.SIGTERM)])
def test_the_agents_end_with_the_server_and_only_the_protocol_is_printed(at_home, how, code):
    busy = stall(at_home)
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    }
    call = {"name": "earnest_run", "arguments": {"issues": [at_home.issue()]}, "_meta": {"progressToken": 1}}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    server = subprocess.Popen([BIN / "earnest", "serve"], cwd=at_home.repo, text=True, **pipes)
    at_home.started.append(server)

    def send(method, **fields):
        print(json.dumps({"jsonrpc": "2.0", "method": method, **fields}), file=server.stdin, flush=True)

    send("initialize", id=1, params=hello)
    assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "earnest"
    send("notifications/initialized")
    send("tools/call", id=2, params=call)
    eventually(busy.exists)
    if how == "a signal":
        server.terminate()
        server.wait()
    out, err = server.communicate()
    assert (server.returncode, "Traceback" in err) == (code, False)
    assert {json.loads(line)["jsonrpc"] for line in out.splitlines()} == {"2.0"}
    assert_stopped_with_its_work(at_home)
