import sys

import pytest

from earnest.system.launcher import Launcher
from earnest.system.limits import Limits

pytestmark = pytest.mark.anyio

HOLDS_MEMORY = f"{sys.executable} -S -c \"import time; held = b'x' * (80 << 20); time.sleep(100)\""


@pytest.mark.parametrize(
    ("script", "limits", "named"),
    [
        (
            f"trap 'exit 0' TERM; {HOLDS_MEMORY} & {HOLDS_MEMORY} & wait",
            Limits(megabytes=130),
            "max_memory_mb",
        ),
        ("for n in 1 2 3 4 5; do sleep 100 & done; wait", Limits(processes=4), "max_processes"),
    ],
)
async def test_a_command_over_a_limit_is_ended_and_told_why(shell, script, limits, named):
    done = await Launcher(limits=limits).run(shell(script))
    assert (done.exit_code, done.timed_out) == (143, False)
    assert named in done.tail


async def test_a_command_within_its_limits_runs_to_its_end(shell):
    done = await Launcher(limits=Limits(500, 10)).run(shell("sleep 0.6; echo done"))
    assert (done.exit_code, done.tail) == (0, "done\n")
