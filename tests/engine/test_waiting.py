import pytest

from earnest.core.steps import Wait
from earnest.engine import steps


@pytest.mark.anyio
async def test_a_wait_follows_the_wall_clock_across_a_laptops_sleep(monkeypatch):
    clock, naps = [0.0], []

    async def nap(seconds):
        naps.append(seconds)
        clock[0] += seconds + (7200 if len(naps) == 2 else 0)

    monkeypatch.setattr(steps.anyio, "sleep", nap)
    monkeypatch.setattr(steps.time, "time", lambda: clock[0])
    await steps.wait(Wait(until=3600))
    assert naps == [15, 15]
