import os
import time

import anyio

from earnest.journal import log_rotation
from earnest.journal.log_rotation import rotate, rotate_if_due
from earnest.journal.summaries import issue_lock
from earnest.system.locks import try_lock


def log(state_dir, name, days_old, size=100):
    path = state_dir / "logs" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        file.truncate(size)
    os.utime(path, (time.time() - days_old * 86400,) * 2)
    return path


def test_within_the_limit_nothing_goes(tmp_path):
    old = log(tmp_path, "1/a.log", days_old=900)
    rotate(tmp_path, most_bytes=100)
    assert old.exists()


def test_the_oldest_go_until_there_is_room_to_spare(tmp_path):
    names = ["queue-x/item/a.log", "1/a.log", "2/a.log", "1/b.log", "3/a.log"]
    logs = [log(tmp_path, name, days_old=9 - number) for number, name in enumerate(names)]
    rotate(tmp_path, most_bytes=400)
    assert [path.exists() for path in logs] == [False, False, True, True, True]
    assert not logs[0].parent.exists()


def test_a_running_issue_and_fresh_files_are_spared(tmp_path):
    logs = [log(tmp_path, "1/a.log", 9), log(tmp_path, "2/a.log", 8), log(tmp_path, "queue-x/item/a.log", 0)]
    with try_lock(issue_lock(tmp_path, "1")):
        rotate(tmp_path, most_bytes=1)
    assert [path.exists() for path in logs] == [True, False, True]


def test_the_logs_are_measured_once_an_hour(tmp_path):
    anyio.run(rotate_if_due, tmp_path)
    assert list(tmp_path.iterdir()) == []
    first = log(tmp_path, "1/a.log", 9, size=log_rotation.MOST_BYTES + 1)
    anyio.run(rotate_if_due, tmp_path)
    second = log(tmp_path, "2/a.log", 9, size=log_rotation.MOST_BYTES + 1)
    anyio.run(rotate_if_due, tmp_path)
    assert (first.exists(), second.exists()) == (False, True)
    second.unlink()
