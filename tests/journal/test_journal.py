"""The store: what it keeps, and what it says when it cannot."""

import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from earnest.core.events import BranchNamed, MessageSent, Submitted
from earnest.core.issue import Issue
from earnest.core.job import Job
from earnest.core.summarize import summarize
from earnest.errors import EarnestError
from earnest.journal.database import MIGRATIONS
from earnest.journal.journal import Journal
from tests.support.project import BIN, GOOD

SUBMITTED = Submitted(Job(Issue("1", "Greet"), "main"))


@pytest.mark.parametrize("version", range(1, len(MIGRATIONS) + 1))
def test_a_stored_journal_of_each_schema_version_opens_whole(tmp_path, version):
    with closing(sqlite3.connect(tmp_path / "journal.db")) as db:
        db.executescript(Path(__file__).with_name(f"schema_{version}.sql").read_text())
    with Journal(tmp_path) as journal:
        stored = {s.id: (s.state, s.reason, s.head) for s in journal.summaries.recent()}
        replayed = [summarize(journal.history(issue).state) for issue in stored]
        assert {s.id: (s.state, s.reason, s.head) for s in replayed} == stored
        assert sorted(state for state, _, _ in stored.values()) == ["blocked", "halted", "ready"]
        journal.history("1").append(MessageSent("m", "query"))
        assert journal.database.rows("PRAGMA user_version")[0][0] == len(MIGRATIONS)


def test_what_one_process_appends_another_takes_in_before_its_own(tmp_path):
    with Journal(tmp_path) as ours, Journal(tmp_path) as theirs:
        history = ours.history("1")
        history.append(SUBMITTED)
        theirs.history("1").append(MessageSent("m", "query", "How far?"))
        history.append(BranchNamed("feature/1"))
        assert [message.message for message in history.state.messages.waiting] == ["How far?"]
        assert theirs.summaries.of("1").branch == "feature/1"


def test_a_failing_listener_disturbs_nothing(tmp_path):
    heard = []
    with Journal(tmp_path) as journal:
        journal.subscribe(lambda *_: 1 / 0)
        journal.subscribe(lambda entry, _: heard.append(entry.event))
        journal.history("1").append(SUBMITTED)
    assert heard == [SUBMITTED]


def test_a_newer_journal_is_refused_untouched(project):
    path = project.repo / ".git/earnest/journal.db"
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    done = project.earnest("run", project.issue())
    assert (done.returncode, path.read_bytes()) == (2, before)
    assert "newer Earnest" in done.stderr


def test_a_damaged_journal_is_named_and_its_way_out_loses_no_work(project):
    first = project.run()
    path = project.repo / ".git/earnest/journal.db"
    path.write_bytes(b"not a database" * 100)
    done = project.earnest("status")
    assert done.returncode == 2 and str(path) in done.stderr and "Move" in done.stderr
    path.unlink()
    assert project.run()["branch"] != first["branch"]
    assert project.git("rev-parse", "HEAD", cwd=first["worktree"]) == first["head"]


def test_an_event_that_cannot_be_read_is_damage(tmp_path):
    with Journal(tmp_path) as journal:
        journal.history("1").append(SUBMITTED)
        with journal.database.writing() as db:
            db.execute("UPDATE events SET body = '{'")
        with pytest.raises(EarnestError, match="damaged: event 1"):
            journal.history("1")


def test_a_disk_that_fills_during_a_run_gives_a_clear_error_and_loses_no_work(project):
    disk = project.repo / ".git/earnest"
    disk.mkdir()
    if subprocess.run(["unshare", "-rm", "true"], env=project.env, capture_output=True).returncode:
        pytest.skip("a small disk needs Linux user namespaces")
    project.script(
        {"exec": [{"write": {"half.txt": "x"}, "sh": f"cat /dev/zero > {disk}/filler 2>&-"}, GOOD]}
    )
    run = f"{BIN}/earnest run {project.issue()}"
    story = (
        f"mount -t tmpfs -o size=4m none {disk} && {run}; echo exit $?; rm {disk}/filler; {run}; echo exit $?"
    )
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", story],
        cwd=project.repo,
        env=project.env,
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in done.stderr and "disk is full" in done.stderr and "Free some" in done.stderr
    assert [line for line in done.stdout.splitlines() if line.startswith("exit")] == ["exit 1", "exit 0"]
    assert "half.txt" in project.files("feature/1-greet-by-name")


@pytest.mark.skipif(not Path("/dev/shm").is_dir(), reason="needs a second file system")
def test_the_temporary_folder_may_be_on_another_file_system(project):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        project.env["TMPDIR"] = folder
        assert project.run()["state"] == "ready"
