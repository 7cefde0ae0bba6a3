import html
import json
import re
from collections import Counter

import anyio
import httpx
from mcp import Client

from earnest.git.repository import Repository
from earnest.mcp_server.server import server_for

STATES = {"1": "ready", "2": "ready", "3": "blocked", "4": "halted"}
COSTS = {"1": 0.8, "2": 1.05, "3": 0.6, "4": 0.1}


async def over_mcp(project):
    async with Client(server_for(Repository.containing(project.repo))) as client:
        called = await client.call_tool("earnest_status")
        read = await client.read_resource("earnest://state")
    return called.structured_content["issues"], json.loads(read.contents[0].text)["issues"]


def test_status_stats_the_dashboard_and_mcp_agree_on_one_run(history, address):
    status = history.json("status")[1]["issues"]
    assert {issue["id"]: issue["state"] for issue in status} == STATES
    assert {issue["id"]: issue["cost_usd"] for issue in status} == COSTS

    for told in anyio.run(over_mcp, history):
        assert [issue.pop("omitted_criteria") for issue in told] == [0] * len(told)
        assert told == [{key: issue[key] for key in told[0]} for issue in status]

    stats = history.json("stats")[1]
    assert stats["states"] == Counter(STATES.values())
    assert stats["spending"]["cost_usd"] == 2.55
    assert stats["spending"]["tokens"] == sum(issue["tokens"] for issue in status)
    assert [stats["outcomes"][key] for key in ("finished", "delivered", "first_pass")] == [3, 2, 1]

    with httpx.Client(base_url=address, trust_env=False) as browser:
        board, figures = browser.get("/").text, browser.get("/stats").text
        pages = {issue["id"]: browser.get(f"/issues/{issue['id']}").text for issue in status}
    rows = re.findall(r'id="issue-(\d)" data-state="(\w+)".*?class="cost">(.*?)<', board, re.DOTALL)
    assert sorted(rows) == [(issue, state, f"${COSTS[issue]:.2f}") for issue, state in STATES.items()]
    for page in (board, figures):
        tiles = dict(re.findall(r'<dd id="([\w-]+)">(.*?)<', page))
        assert tiles == {"issues": "4", "delivered": "67%", "first-pass": "33%", "spent": "$2.55"}
    for issue in status:
        page = html.unescape(re.sub("</?code>", "`", pages[issue["id"]]))
        assert issue["detail"] in page
        assert issue["next_action"].replace(f"`earnest report {issue['id']}`", "the report") in page
