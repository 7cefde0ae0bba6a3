import pytest

from tests.mcp_server.test_server import connected, result_of
from tests.support.project import PLAN
from tests.support.steering import ASKS, QUESTION, judged

pytestmark = pytest.mark.anyio


async def test_a_client_passes_on_an_answer_a_request_and_an_approval(at_home):
    at_home.script({"spec": [ASKS, PLAN], "qa": [judged(R_1="met")]})
    async with connected(at_home) as client:

        async def call(tool, **arguments):
            return (await result_of(client, f"earnest_{tool}", **arguments))["issues"][0]

        assert (await call("run", issues=[at_home.issue()], approve_plan=True))["questions"] == [QUESTION]
        assert (await call("answer", issue=1, text="The full name."))["reason"] == "AWAITING_APPROVAL"
        assert (await call("revise", issue=1, text="Keep it short."))["reason"] == "AWAITING_APPROVAL"
        assert (await call("approve", issue=1))["state"] == "ready"
        assert (await client.call_tool("earnest_answer", {"issue": 1, "text": "Again."})).is_error
    assert at_home.phases() == ["spec"] * 3 + ["exec", "qa"]
