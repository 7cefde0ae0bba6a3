import os
import subprocess
import sys
import threading
import time

import anyio
import pytest

from earnest.errors import EarnestError
from earnest.system.locks import holder, locked, try_lock


def test_a_lock_has_one_holder_and_says_who(tmp_path):
    path = tmp_path / "locks/7"
    assert holder(path) is None and not path.parent.exists()
    before = time.time()
    with try_lock(path, "run 7") as lock:
        assert try_lock(path, "other") is None
        found = holder(path)
        assert (found.pid, found.host, found.purpose) == (os.getpid(), os.uname().nodename, "run 7")
        assert before <= found.started <= time.time()
        lock.release()
        assert holder(path) is None


def test_a_kill_releases_the_lock_though_the_holders_child_lives_on(tmp_path):
    script = (
        "import pathlib, subprocess, sys; from earnest.system.locks import try_lock;"
        "assert 'anyio' not in sys.modules;"
        "lock = try_lock(pathlib.Path(sys.argv[1])); subprocess.run('echo; cat', shell=True, close_fds=False)"
    )
    path = tmp_path / "lock"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, path], **pipes) as other:
        other.stdout.readline()
        assert holder(path).pid == other.pid and try_lock(path) is None
        other.kill()
        other.wait()
        assert holder(path) is None
        try_lock(path).release()


def test_probing_never_makes_taking_fail(tmp_path):
    path, done = tmp_path / "lock", threading.Event()

    def probe():
        while not done.is_set():
            holder(path)

    prober = threading.Thread(target=probe)
    prober.start()
    try:
        for _ in range(300):
            lock = try_lock(path)
            assert lock
            lock.release()
    finally:
        done.set()
        prober.join()


@pytest.mark.anyio
async def test_tasks_take_turns_and_can_give_up_waiting(tmp_path):
    path, steps = tmp_path / "lock", []

    async def work():
        async with locked(path):
            steps.append("in")
            await anyio.sleep(0.005)
            steps.append("out")

    with try_lock(path), anyio.move_on_after(0.02):
        await work()
    async with anyio.create_task_group() as tasks:
        for _ in range(4):
            tasks.start_soon(work)
    assert steps == ["in", "out"] * 4


def test_a_lock_that_cannot_be_written_is_a_store_error(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(EarnestError, match="Cannot write") as raised:
        try_lock(tmp_path / "file/lock")
    assert raised.value.kind == "store"
