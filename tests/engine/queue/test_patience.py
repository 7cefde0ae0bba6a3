from types import SimpleNamespace

import anyio
import pytest

from earnest.core.events import Failed
from earnest.core.failures import Failure
from earnest.core.options import Options
from earnest.core.queue import QueueStop
from earnest.core.recovery import MAX_WINDOW_WAITS, WAKE_MARGIN
from earnest.core.state import Attempts
from earnest.engine.queue import patience as module

pytestmark = pytest.mark.anyio


@pytest.fixture
def patience():
    engine = SimpleNamespace(settings=SimpleNamespace(run=Options(auto_wait=60)), say_once=print)
    return module.Patience(engine)


def limit(resets_at):
    return Failed(Failure("usage_limit", "Spent.", resets_at))


async def test_shards_that_wait_for_the_same_window_use_up_one_wait(patience, monkeypatch):
    now = 0

    async def wait(step):
        pass

    monkeypatch.setattr(module, "time", SimpleNamespace(time=lambda: now))
    monkeypatch.setattr(module, "wait", wait)
    for _ in range(MAX_WINDOW_WAITS):
        for _shard in range(4):
            await patience.bear(limit(now + 1000), Attempts())
        assert patience.stopped is None
        now += 2000
    await patience.bear(limit(now + 1), Attempts())
    assert patience.stopped == QueueStop("USAGE_LIMIT", "Spent.", now + 1 + WAKE_MARGIN)


async def test_a_waiting_shard_wakes_when_the_queue_stops(patience):
    with anyio.fail_after(30):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(patience.bear, limit(None), Attempts())
            await anyio.wait_all_tasks_blocked()
            assert patience.stopped is None
            await patience.bear(Failed(Failure("billing")), Attempts())
    assert patience.stopped.reason == "BILLING"
