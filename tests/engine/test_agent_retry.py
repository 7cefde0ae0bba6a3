from types import SimpleNamespace

import anyio
import pytest

from earnest.core.failures import Failure
from earnest.core.options import Options
from earnest.core.retry import MAX_WINDOW_WAITS, WAKE_MARGIN
from earnest.core.steps import Ending
from earnest.engine import agent_retry
from earnest.engine.agent_call import CallResult

pytestmark = pytest.mark.anyio


@pytest.fixture
def caller(monkeypatch):
    async def call_agent(context, failures):
        """A call here is the list of failures that its calls meet."""
        return CallResult(failure=failures.pop() if failures else None)

    monkeypatch.setattr(agent_retry, "call_agent", call_agent)
    context = SimpleNamespace(settings=SimpleNamespace(run=Options(auto_wait=60)), notify_once=print)
    return agent_retry.RetryingCaller(context)


def limit(resets_at):
    return [Failure("usage_limit", "Spent.", resets_at)]


async def test_calls_that_wait_for_the_same_window_use_up_one_wait(caller, monkeypatch):
    now = 0

    async def wait(step):
        pass

    monkeypatch.setattr(agent_retry, "time", SimpleNamespace(time=lambda: now))
    monkeypatch.setattr(agent_retry, "wait", wait)
    for _ in range(MAX_WINDOW_WAITS):
        for _shard in range(4):
            assert (await caller.call(limit(now + 1000))).failure is None
        now += 2000
    await caller.call(limit(now + 1))
    assert caller.stopped == Ending("halted", "USAGE_LIMIT", "Spent.", now + 1 + WAKE_MARGIN)


async def test_a_waiting_call_wakes_when_another_gives_up(caller):
    with anyio.fail_after(30):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(caller.call, limit(None))
            await anyio.wait_all_tasks_blocked()
            assert caller.stopped is None
            await caller.call([Failure("billing")])
    assert caller.stopped.reason == "BILLING"
