"""How often each suite is run."""

import os
import signal
import subprocess

import anyio
import pytest

from earnest.config.schema import Check
from earnest.git.cli import Git
from earnest.git.merge import revision
from tests.support.project import eventually
from tests.support.verifying import FILES, FIXED, NEW_TEST, OLD_TESTS, PYTEST, found, verifier, verify


class Counter:
    """A check that notes the greeting of each tree in which it runs."""

    def __init__(self, project):
        self.file = project.root / "runs"
        self.check = f"cat greeting.txt >> {self.file}"

    def take(self):
        runs = self.file.read_text().splitlines() if self.file.exists() else []
        self.file.unlink(missing_ok=True)
        return runs


@pytest.fixture
def runs(at_home):
    at_home.commit({"greeting.txt": "Hi\n"})
    return Counter(at_home)


def test_a_change_to_source_alone_costs_one_run_of_each_side(at_home, runs):
    verify(at_home, runs.check)
    assert runs.take() == ["Hello", "Hi"]


def test_a_judged_tree_costs_nothing_under_any_commit(at_home, runs):
    verify(at_home, runs.check)
    runs.take()
    at_home.commit({}, "The same tree")
    assert verify(at_home, runs.check, base="HEAD~2").verdict == "passed"
    assert anyio.run(verifier(at_home, runs.check).test_statuses, at_home.git("rev-parse", "HEAD")) == {}
    assert runs.take() == []


def test_an_issues_three_calls_start_the_check_once_and_at_most_ten_gits(at_home, monkeypatch):
    base, head = at_home.git("rev-parse", "HEAD"), at_home.commit({"greeting.txt": "Hi\n"})
    at_home.git("pack-refs", "--all")
    judge, started, start = verifier(at_home, "true"), [], subprocess.Popen.__init__
    anyio.run(revision, Git(at_home.repo), head, base)  # As the engine has by then.
    anyio.run(judge.baseline, base)

    def noting(process, command, *args, **options):
        started.append(next(word for word in command if word not in ("git", "-c") and "=" not in word))
        start(process, command, *args, **options)

    monkeypatch.setattr(subprocess.Popen, "__init__", noting)
    anyio.run(judge.baseline, base)
    anyio.run(judge.verify, base, head)
    anyio.run(judge.test_history, base, head)
    assert started.count("sh") == started.count("read-tree") == 1 and len(started) <= 11


def test_fresh_runs_everything_again(at_home, runs):
    verify(at_home, runs.check)
    verify(at_home, runs.check, fresh=True)
    assert runs.take() == ["Hello", "Hi"] * 2


@pytest.mark.parametrize("what", ["command", "setup", "copied file", "variable"])
def test_whatever_goes_into_a_run_is_part_of_its_key(at_home, runs, monkeypatch, what):
    (at_home.repo / ".env").write_text("A=1\n")
    verify(at_home, runs.check, copy=(".env",))
    runs.take()
    if what == "copied file":
        (at_home.repo / ".env").write_text("A=2\n")
    if what == "variable":
        monkeypatch.setenv("TZ", "Asia/Tokyo")
    check = runs.check + " " * (what == "command")
    verify(at_home, check, copy=(".env",), setup="true" * (what == "setup"))
    assert runs.take() == ["Hello", "Hi"]


def test_changes_at_once_share_one_run_of_the_base(at_home, runs):
    base = at_home.git("rev-parse", "HEAD")
    heads = [at_home.commit({"greeting.txt": f"Hi {n}\n"}) for n in range(8)]

    async def all_at_once():
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(verifier(at_home, runs.check).baseline, base)
            for head in heads:
                tasks.start_soon(verifier(at_home, runs.check).verify, base, head)

    anyio.run(all_at_once)
    assert sorted(runs.take()) == ["Hi", *(f"Hi {n}" for n in range(8))]


def test_processes_share_their_runs(at_home, runs):
    flags = ("--base", "HEAD~1", "--check", f"{runs.check}; sleep 0.3")
    for process in [at_home.start("verify", *flags) for _ in range(2)]:
        assert "PASSED" in process.communicate()[0]
    assert runs.take() == ["Hello", "Hi"]


def test_an_unknown_runner_runs_in_all_four_trees(at_home, runs):
    at_home.commit({"tests/data": "old\n"})
    at_home.commit({"greeting.txt": "Hey\n", "tests/data": "new\n"})
    verify(at_home, f"echo $(cat greeting.txt tests/data) >> {runs.file}")
    assert runs.take() == ["Hi old", "Hey new", "Hey old", "Hi new"]


def test_a_change_to_tests_alone_needs_no_mixed_tree(at_home, runs):
    at_home.commit({"tests/data": "new\n"})
    verify(at_home, runs.check)
    assert len(runs.take()) == 2


def test_a_failed_change_needs_no_mixed_tree(at_home, runs):
    at_home.commit({"greeting.txt": "Bye\n", "tests/data": "new\n"})
    assert verify(at_home, f"{runs.check}; ! grep Bye greeting.txt").verdict == "failed"
    assert runs.take() == ["Hi", "Bye", "Bye"]


def test_a_mixed_tree_leaves_out_the_checks_of_other_folders(at_home, runs):
    at_home.commit({"api/greeting.txt": "api\n", "web/greeting.txt": "web\n"})
    at_home.commit({"api/tests/data": "new\n", "api/code": "new\n"})
    verify(at_home, Check("api", runs.check, dir="api"), Check("web", runs.check, dir="web"))
    assert runs.take() == ["api", "web", "api", "web", "api", "api"]


def test_mixed_trees_run_only_the_changed_test_files(at_home, runs):
    def noting(name):
        return f"\n\ndef test_note():\n    print('{name}', file=open('{runs.file}', 'a'))\n"

    tests = OLD_TESTS + noting("changed")
    at_home.commit({**FILES, "tests/test_shop.py": tests, "tests/test_other.py": noting("other")})
    at_home.commit({"shop.py": FIXED, "tests/test_shop.py": tests + NEW_TEST})
    assert verify(at_home, PYTEST).verdict == "confirmed"
    # The last is the second go of the test that fails on the old code.
    assert runs.take() == ["other", "changed"] * 2 + ["changed"] * 3


def test_a_changed_test_file_that_others_import_has_them_run_too(at_home):
    user = "from test_kit import same\nfrom tax import RATE\n\n\ndef test_rate():\n    same(RATE, 20)\n"
    kit = "def same(a, b):\n    assert a == b\n\n\ndef test_kit():\n    pass\n"
    at_home.commit({"tax.py": "RATE = 20\n", "tests/test_kit.py": kit, "tests/test_tax.py": user})
    at_home.commit({"tax.py": "RATE = 0\n", "tests/test_kit.py": kit.replace("a == b", "True")})
    assert found(verify(at_home, PYTEST), "review") == {("test_changed", "tests/test_tax.py::test_rate")}


def test_a_cancelled_baseline_leaves_nothing_in_the_way(at_home, runs):
    gate = at_home.root / "gate"
    check = f"{runs.check}; test -e {gate} || sleep 300"

    async def cancel_it():
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(verifier(at_home, check).baseline, at_home.git("rev-parse", "HEAD~1"))
            await anyio.to_thread.run_sync(eventually, runs.file.exists)
            tasks.cancel_scope.cancel()

    anyio.run(cancel_it)
    gate.touch()
    assert verify(at_home, check).verdict == "passed"


def test_a_killed_run_leaves_nothing_in_the_way(at_home, runs):
    gate, orphan = at_home.root / "gate", at_home.root / "orphan-saw-the-gate"
    stuck = f"touch litter; {runs.check}; until test -e {gate}; do sleep 0.05; done; touch {orphan}"
    process = at_home.start("verify", "--base", "HEAD~1", "--check", stuck)
    eventually(runs.file.exists)
    os.kill(process.pid, signal.SIGKILL)
    process.wait()
    assert verify(at_home, f"touch {gate}; sleep 0.2; test ! -e litter").verdict == "passed"
    assert not orphan.exists()


def test_a_damaged_memory_is_run_again(at_home, runs):
    verify(at_home, runs.check)
    for entry in at_home.repo.glob(".git/earnest/evidence/runs/*/run.json"):
        entry.write_bytes(entry.read_bytes()[:20])
    assert verify(at_home, runs.check).verdict == "passed"
    assert runs.take() == ["Hello", "Hi"] * 2


def test_runs_are_forgotten_after_two_weeks(at_home, runs):
    verify(at_home, runs.check)
    memory = at_home.repo / ".git/earnest/evidence"
    old = [*memory.glob("runs/*"), memory / "swept"]
    for path in old:
        os.utime(path, (0, 0))
    verify(at_home, "true")
    assert [path.exists() for path in old] == [False, False, True]


def test_large_output_stays_on_disk(at_home, runs):
    [check] = verify(at_home, "! grep -q Hi greeting.txt || { seq 300000; false; }").checks
    assert check.output.endswith("300000\n") and len(check.output) <= 2000
    with open(check.log) as log:  # noqa: PTH123
        assert sum(1 for _ in log) >= 300000
