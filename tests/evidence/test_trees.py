import os
import shutil
from types import SimpleNamespace

import anyio
import pytest

from earnest.config.load import parse_settings
from earnest.errors import EarnestError
from earnest.evidence.config import check_config_for
from earnest.git.repository import Repository
from tests.support import tools
from tests.support.verifying import FILES, FIXED, NEW_TEST, PYTEST, found, verify


@pytest.fixture(autouse=True)
def change(at_home):
    at_home.commit({"greeting.txt": "Hi\n", ".gitignore": ".env\nlocal/\nnode_modules/\n"})


@pytest.fixture(scope="module")
def bubblewrap():
    return tools.bubblewrap()


def green(evidence):
    return evidence.verdict == "passed" and all(check.passed for check in evidence.checks)


@pytest.mark.parametrize("packed", [False, True])
def test_a_tree_is_a_clean_checkout_with_history_and_tags(at_home, packed):
    at_home.git("tag", "-a", "v1.0", "-m", "One", "HEAD~1")
    if packed:
        at_home.git("pack-refs", "--all")
    assert green(verify(at_home, 'git describe --dirty | grep -Ex "v1.0(-1-g[0-9a-f]+)?" && git log --stat'))


def test_checks_cannot_reach_the_users_repository_through_git(at_home):
    def state():
        files = [(at_home.repo / ".git" / name).read_bytes() for name in ("config", "index", "HEAD")]
        return files, at_home.git("for-each-ref"), at_home.git("worktree", "list")

    at_home.commit({"greeting.txt": "Hey\n", "tests/data": ""})
    before = state()
    assert green(verify(at_home, "git config core.hooksPath x && git tag v9 && git checkout -b other"))
    assert state() == before


@pytest.mark.programs
def test_sandboxed_checks_have_git_and_results_but_cannot_write_to_the_memory(
    bubblewrap, at_home, monkeypatch
):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{bubblewrap}")
    at_home.commit(FILES)
    at_home.commit({"shop.py": FIXED, "tests/test_discount.py": NEW_TEST})
    forged = at_home.repo / ".git/earnest/evidence/forged"
    check = f"touch {forged}; git log -1 && {PYTEST}"
    assert verify(at_home, check, setup="touch made", sandbox="required").verdict == "confirmed"
    assert not forged.exists()


def test_a_sparse_checkout_does_not_thin_out_the_trees(at_home):
    at_home.commit({"deep/file": ""})
    at_home.commit({"greeting.txt": "Hey\n"})
    at_home.git("sparse-checkout", "set", "elsewhere")
    assert green(verify(at_home, "test -f deep/file"))


def test_nothing_that_one_tree_leaves_reaches_the_next(at_home):
    litter = "mkdir -p local/a && touch local/a/b && chmod 500 local/a && echo x >> earnest.toml"
    assert green(verify(at_home, f"test ! -e local && git diff --exit-code && {litter}"))


def test_a_file_may_become_a_folder_on_the_test_side(at_home):
    at_home.commit({"tests/data": "", "tests/größe 1.txt": ""})
    (at_home.repo / "tests/data").unlink()
    at_home.commit({"tests/data/one": "", "tests/größe 1.txt": None, "greeting.txt": "Hey\n"})
    assert green(verify(at_home, "test -e tests/data"))


def test_copied_files_are_there_but_never_replace_committed_ones(at_home):
    (at_home.repo / "local").mkdir()
    for name in (".env", "local/key.txt", "greeting.txt"):
        (at_home.repo / name).write_text("mine\n")
    check = "grep mine .env local/key.txt && ! grep mine greeting.txt"
    evidence = verify(at_home, check, copy=(".env", "local", "*.txt", "absent"))
    assert green(evidence)
    assert ("unchecked", "absent") in found(evidence)


def test_secrets_of_a_copied_file_stay_out_of_the_report(at_home):
    (at_home.repo / ".env").write_text('export SHOP_TOKEN="Zq81-made-up-Lk20"\n')
    [check] = verify(at_home, "cat .env; false", copy=(".env",)).checks
    assert "SHOP_TOKEN" in check.output and "Zq81" not in check.output


def test_a_copy_does_not_follow_a_link_out_of_the_tree(at_home):
    (at_home.root / "outside").mkdir()
    (at_home.repo / "conf").symlink_to(at_home.root / "outside")
    head = at_home.commit({})
    at_home.git("checkout", "-q", "HEAD~1")
    (at_home.repo / "conf").mkdir()
    (at_home.repo / "conf/key").write_text("mine\n")
    assert verify(at_home, "true", base="HEAD", head=head, copy=("conf/key",)).verdict == "failed"
    assert list((at_home.root / "outside").iterdir()) == []


def test_a_copy_from_outside_the_repository_is_refused(at_home):
    with pytest.raises(EarnestError, match="not inside the repository"):
        verify(at_home, "true", copy=("../home/.gitconfig",))


@pytest.fixture
def submodule(at_home):
    library = at_home.root / "library"
    at_home.git("init", "-q", str(library))
    at_home.commit({"version": "1\n"}, cwd=library)
    at_home.git("-c", "protocol.file.allow=always", "submodule", "add", "--name", "a.b", str(library), "lib")
    at_home.commit({})
    at_home.commit({"version": "2\n"}, cwd=at_home.repo / "lib")
    at_home.commit({})


def test_a_submodule_is_there_at_each_trees_commit(at_home, submodule):
    assert verify(at_home, "grep 2 lib/version").verdict == "confirmed"
    assert at_home.git("status", "--porcelain") == ""


def test_a_submodule_that_only_a_linked_worktree_fetched_is_there(at_home, submodule):
    at_home.git("worktree", "add", "-q", linked := at_home.root / "linked")
    at_home.git("-C", "../library", "pull", "-q", at_home.repo / "lib")
    at_home.git("-c", "protocol.file.allow=always", "submodule", "update", "--init", cwd=linked)
    (at_home.repo / ".git/modules").rename(at_home.root / "modules")
    at_home.repo = linked
    assert verify(at_home, "grep 2 lib/version").verdict == "confirmed"


def test_a_change_to_a_submodule_that_was_never_fetched_needs_review(at_home, submodule):
    (at_home.repo / ".git/modules").rename(at_home.root / "modules")
    assert found(verify(at_home, "true"), "review") == {("empty_submodule", "lib")}


class TestDependencies:
    @pytest.fixture(autouse=True)
    def installer(self, at_home, change, monkeypatch):
        """A stand-in for npm, which notes each time that it finds nothing installed."""
        self.installs = at_home.root / "installs"
        npm = at_home.root / "bin/npm"
        npm.parent.mkdir()
        install = f"mkdir node_modules; echo good > node_modules/lib; echo >> {self.installs}"
        npm.write_text(f"#!/bin/sh\ntest -d node_modules || {{ {install}; }}\n")
        npm.chmod(0o755)
        monkeypatch.setenv("PATH", f"{npm.parent}:{os.environ['PATH']}")
        at_home.commit({"package.json": "{}"})

    def count(self, at_home, change, then="true", setup="npm install"):
        at_home.commit(change)
        check = f'test "$(cat node_modules/*)" = good && {then}'
        assert green(verify(at_home, check, setup=setup))
        return len(self.installs.read_text())

    def test_are_installed_once_for_the_same_manifests(self, at_home):
        assert self.count(at_home, {"code": ""}) == 1

    def test_are_installed_anew_for_other_manifests(self, at_home):
        assert self.count(at_home, {"package.json": '{"name": "a"}'}) == 2

    def test_lose_what_a_check_added(self, at_home):
        assert self.count(at_home, {"code": ""}, "echo bad > node_modules/planted") == 1

    def test_are_dropped_when_a_check_changed_them(self, at_home):
        assert self.count(at_home, {"code": ""}, "echo evil > node_modules/lib") == 2

    def test_are_left_alone_behind_a_link(self, at_home):
        at_home.commit({"web/package.json": "{}"})
        own = at_home.root / "own/node_modules"
        own.mkdir(parents=True)
        (at_home.root / "bin/npm").write_text(f"#!/bin/sh\nrm -r web; ln -s {own.parent} web\n")
        at_home.commit({"code": ""})
        assert green(verify(at_home, "true", setup="npm install")) and own.is_dir()

    def test_are_not_kept_for_a_setup_that_is_no_known_installer(self, at_home):
        assert self.count(at_home, {"code": ""}, setup="test -d node_modules || npm install") == 2


@pytest.mark.parametrize(
    ("toml", "builds_virtualenv"),
    [
        ("", True),
        ('[[checks]]\nname = "t"\nrun = ".venv/bin/pytest"', True),
        ('[[checks]]\nname = "t"\nrun = "python -m pytest"', False),
        ('[[checks]]\nname = "t"\nrun = "/elsewhere/.venv/bin/pytest"', False),
        ('[workspace]\nsetup = ""', False),
    ],
)
def test_a_virtualenv_is_detected_only_for_checks_that_use_it(at_home, toml, builds_virtualenv):
    commit = at_home.commit({"requirements.txt": "pytest\n"})
    settings = parse_settings(toml.encode(), "earnest.toml")
    rules = anyio.run(check_config_for, settings, Repository.containing(at_home.repo), commit)
    assert (".venv" in rules.setup, len(rules.checks)) == (builds_virtualenv, 1)


def test_a_manifest_with_a_byte_order_mark_is_read(at_home):
    commit = at_home.commit({"package.json": '\ufeff{"scripts": {"test": "jest"}}'})
    settings = parse_settings(b"", "earnest.toml")
    rules = anyio.run(check_config_for, settings, Repository.containing(at_home.repo), commit)
    assert [check.run for check in rules.checks] == ["npm test"]


@pytest.mark.parametrize("where", ["setup", "check"])
def test_a_full_disk_is_no_verdict_and_is_not_remembered(at_home, monkeypatch, where):
    full = at_home.root / "full"
    full.touch()
    writes = f"! test -e {full} || ! echo 'x: No space left on device'"
    check, setup = (writes, "true") if where == "check" else ("true", writes)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(EarnestError, match="ran out of disk space") as raised:
        verify(at_home, check, setup=setup)
    assert raised.value.kind == "store"
    full.unlink()
    assert green(verify(at_home, check, setup=setup))


def test_a_check_that_only_speaks_of_a_full_disk_is_red(at_home, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1 << 40))
    assert verify(at_home, "grep Hello greeting.txt || ! echo No space left on device").verdict == "failed"
