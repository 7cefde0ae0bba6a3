from types import SimpleNamespace

import anyio
import pytest

from earnest.core.failures import Failure
from earnest.core.options import Options
from earnest.core.retry import MAX_WINDOW_WAITS, WAKE_MARGIN
from earnest.core.steps import Ending
from earnest.engine import agent_retry
from earnest.engine.agent_call import Answer

pytestmark = pytest.mark.anyio


@pytest.fixture
def patience(monkeypatch):
    async def ask(engine, failures):
        """An errand here is the list of failures that its calls meet."""
        return Answer(failure=failures.pop() if failures else None)

    monkeypatch.setattr(agent_retry, "ask", ask)
    engine = SimpleNamespace(settings=SimpleNamespace(run=Options(auto_wait=60)), say_once=print)
    return agent_retry.Patience(engine)


def limit(resets_at):
    return [Failure("usage_limit", "Spent.", resets_at)]


async def test_calls_that_wait_for_the_same_window_use_up_one_wait(patience, monkeypatch):
    now = 0

    async def wait(step):
        pass

    monkeypatch.setattr(agent_retry, "time", SimpleNamespace(time=lambda: now))
    monkeypatch.setattr(agent_retry, "wait", wait)
    for _ in range(MAX_WINDOW_WAITS):
        for _shard in range(4):
            assert (await patience.ask(limit(now + 1000))).failure is None
        now += 2000
    await patience.ask(limit(now + 1))
    assert patience.stopped == Ending("halted", "USAGE_LIMIT", "Spent.", now + 1 + WAKE_MARGIN)


async def test_a_waiting_call_wakes_when_another_gives_up(patience):
    with anyio.fail_after(30):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(patience.ask, limit(None))
            await anyio.wait_all_tasks_blocked()
            assert patience.stopped is None
            await patience.ask([Failure("billing")])
    assert patience.stopped.reason == "BILLING"
