"""Git's `packed-refs.lock` belongs to the whole repository, and a queue takes it for each item."""

import shutil

import pytest

from earnest.git import ref_deletion
from tests.support.commands import InProcessProject

QUEUE = ("queue", "--items", "*.in", "--prompt", "Port {item}", "--done", "test -f {item}.out")


@pytest.fixture
def project(tmp_path, clean_path, monkeypatch):
    monkeypatch.setattr(ref_deletion, "_SECONDS_TO_FINISH", 0.1)
    project = InProcessProject(tmp_path, clean_path)
    project.commit({"a.in": "a"})
    project.git("config", "core.packedRefsTimeout", "0")
    project.script({"work": [{"sh": 'touch -- "$EARNEST_ITEM.out"'}]})
    yield project
    project.close()


def test_the_lock_of_a_git_that_was_killed_with_the_queue_is_removed(project):
    lock, path, shim = project.repo / ".git/packed-refs.lock", project.env["PATH"], project.root / "bin/git"
    shim.parent.mkdir()
    die = f'case "$*" in *"update-ref -d"*) touch {lock}; kill -9 $PPID $$;; esac'
    shim.write_text(f'#!/bin/sh\n{die}\nexec {shutil.which("git")} "$@"\n')
    shim.chmod(0o755)
    project.env["PATH"] = f"{shim.parent}:{path}"
    killed = project.start(*QUEUE)
    killed.communicate()
    assert (killed.returncode, lock.exists()) == (-9, True)
    project.env["PATH"] = path
    assert (project.earnest(*QUEUE).returncode, lock.exists()) == (0, False)


def test_someone_elses_lock_stays_and_does_not_stop_the_queue(project):
    (lock := project.repo / ".git/packed-refs.lock").touch()
    assert project.earnest(*QUEUE).returncode == 0
    project.commit({"b.in": "b"})
    assert (project.earnest(*QUEUE).returncode, lock.exists()) == (0, True)
