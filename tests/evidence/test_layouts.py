"""Check trees have what the user's checkout has: remotes, filters, links and sibling folders."""

import os

import pytest

from earnest.evidence import siblings, slots
from earnest.evidence.config import CheckConfig
from earnest.git.refs import BaseBranch, remotes_in
from earnest.git.repository import Repository
from tests.support import tools
from tests.support.verifying import found, verify


@pytest.fixture(autouse=True)
def change(at_home):
    at_home.commit({"greeting.txt": "Hi\n", ".gitignore": "vendor\n.env*\nnode_modules/\n"})


@pytest.fixture
def sandbox(at_home, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{tools.bubblewrap()}")
    at_home.env["PATH"] = os.environ["PATH"]
    return "required"


def assert_green(evidence):
    assert [check.output or check.summary for check in evidence.checks if not check.passed] == []


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_remotes_are_there_without_credentials_and_the_base_branch_is_at_the_base(at_home):
    at_home.git("remote", "add", "origin", "https://me:s3cret@example.invalid/shop.git?token=s3cret")
    at_home.git("config", "remote.origin.proxy", "http://s3cret.invalid")
    for name in ("main", "old"):
        at_home.git("update-ref", f"refs/remotes/origin/{name}", "HEAD~1")
    at_home.git("pack-refs", "--all")
    at_home.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/main")
    at_home.git("switch", "-qc", "topic")
    at_home.commit({"new.txt": "x\n"})
    check = (
        'test "$(git remote get-url origin)" = https://example.invalid/shop.git && ! grep s3cret .git/config'
        " && git rev-parse origin/old main && ! git diff --name-only origin/HEAD...HEAD | grep -v new.txt"
        " && { test ! -e new.txt || ! git diff --quiet origin/main; }"
    )
    evidence = at_home.json("verify", "--base", "main", "--check", check)[1]
    assert [(each["passed"], each.get("output", "")) for each in evidence["checks"]] == [(True, "")]


@pytest.mark.parametrize(
    ("name", "refs"),
    [
        ("main", ["refs/heads/main", "refs/remotes/origin/main"]),
        ("origin/next/1", ["refs/heads/next/1", "refs/remotes/origin/next/1"]),
        ("upstream/main", ["refs/remotes/upstream/main"]),
        *((name, []) for name in ("HEAD~1", "origin/HEAD", "v1", "0a1b2c3d4e5f")),
    ],
)
def test_only_a_branch_is_moved_to_the_base(name, refs):
    known = {"refs/tags/v1": "", "refs/remotes/upstream/main": ""}
    assert BaseBranch("origin", name).refs(known, {"origin": ""}) == refs


def test_remotes_are_read_from_a_file_that_a_person_edited():
    text = '[Remote "a"] url = x\r\n  # why\r\n\r\n  fetch=y\r\n[lfs]\n\turl = no\n[remote "b"]\n\turl = z'
    assert [section.split() for section in remotes_in(text).values()] == [
        ["[remote", '"a"]', "url", "=", "x", "fetch=y"],
        ["[remote", '"b"]', "url", "=", "z"],
    ]


@pytest.mark.programs
def test_encrypted_files_are_plain_and_unchanged_but_their_key_is_hidden(at_home, sandbox):
    at_home.env["PATH"] = os.environ["PATH"] = f"{os.environ['PATH']}:{tools.git_crypt()}"
    at_home.git("crypt", "init")
    at_home.commit({".gitattributes": "vault filter=git-crypt diff=git-crypt\n", "vault": "plain\n"})
    key = at_home.repo / ".git/git-crypt/keys/default"
    check = f"test ! -s {key} && git diff --exit-code && {{ test ! -e vault || grep plain vault; }}"
    evidence = at_home.json("verify", "--base", "HEAD~1", "--check", check, "--sandbox", sandbox)[1]
    assert [(each["passed"], each.get("output", "")) for each in evidence["checks"]] == [(True, "")]


def test_copy_keeps_links_and_modes(at_home):
    vendor = at_home.repo / "vendor"
    write(at_home.repo, {"vendor/.store/a/run": "#!/bin/sh\n", ".env.local": "A=1\n", "../out/file": "out\n"})
    (vendor / ".store/a/run").chmod(0o750)
    (vendor / "empty").mkdir(mode=0o510)
    links = {"a": ".store/a", "dangling": "nowhere", "loop": ".", "out": "../../out"}
    for name, target in {**links, "absolute": at_home.repo / "greeting.txt"}.items():
        (vendor / name).symlink_to(target)
    (at_home.repo / ".env").symlink_to(".env.local")
    os.mkfifo(vendor / "pipe")
    check = (
        "grep A=1 .env && cd vendor && a/run && test -L a -a -L dangling -a -L loop && grep out out/file"
        " && test $(readlink absolute) = ../greeting.txt && ls -ld empty | grep ^dr-x--x---"
    )
    assert_green(verify(at_home, check, copy=("vendor", ".env")))
    assert_green(verify(at_home, "test -L vendor/a && vendor/a/run", copy=("vendor/*",)))


def test_an_edit_in_a_copied_folder_has_the_checks_run_again(at_home):
    write(at_home.repo, {"vendor/a/b": "old"})
    assert not verify(at_home, "grep newer vendor/a/b", copy=("vendor",)).checks[0].passed
    write(at_home.repo, {"vendor/a/b": "newer"})
    assert_green(verify(at_home, "grep newer vendor/a/b", copy=("vendor",)))


@pytest.mark.programs
def test_siblings_are_copied_so_that_setup_may_build_in_them(at_home, sandbox):
    library = at_home.root / "library"
    write(library, {"crates/a/Cargo.toml": 'b = { path = "../../../base" }', "../base/rate": "20"})
    write(at_home.root, {"unnamed/file": "", ".private/key": ""})
    at_home.git("init", "-q", library)
    at_home.commit({}, cwd=library)
    at_home.git("tag", "v3", cwd=library)
    at_home.commit({"web/package.json": '["file:../../library/crates/a", "../../.private", "../../absent"]'})
    check = (
        "cd .. && grep 25 base/rate && test -e library/built -a ! -e unnamed -a ! -e .private"
        " && git -C library describe --tags --dirty | grep -x v3"
    )
    options = {"setup": "touch ../library/built", "sandbox": sandbox}
    assert not verify(at_home, check, **options).checks[0].passed
    write(at_home.root, {"base/rate": "25\n"})
    assert_green(evidence := verify(at_home, check, **options))
    assert {("unchecked", "../library"), ("unchecked", "../base")} <= found(evidence)
    assert not (library / "built").exists()


def test_setup_that_cannot_run_twice_gets_no_earlier_virtualenv_beside_a_sibling(at_home, monkeypatch):
    uv = '#!/bin/sh\ntest "$1" != venv || { mkdir .venv .venv/bin && touch .venv/bin/python; }\n'
    write(at_home.root, {"lib/a": "", "programs/uv": uv})
    (at_home.root / "programs/uv").chmod(0o755)
    monkeypatch.setenv("PATH", f"{at_home.root}/programs:{os.environ['PATH']}")
    at_home.commit({"pyproject.toml": '[project]\nname = "shop"\nversion = "1"\n'})
    at_home.commit({"greeting.txt": "Hey\n"})
    assert_green(verify(at_home, "test -e ../lib/a", setup="uv venv && uv pip install attrs"))


def test_a_sibling_that_is_hidden_or_too_large_is_not_copied(at_home, monkeypatch):
    monkeypatch.setattr(siblings, "MOST_BYTES", 10)
    write(at_home.root, {"keys/a": "", "data/a": "x" * 11, "lib/a": ""})
    taken = siblings.find_siblings(at_home.repo, CheckConfig("ls ../keys ../data ../lib"), ["../keys"])
    assert (taken.paths, taken.too_large) == ((at_home.root / "lib",), (at_home.root / "data",))


def test_other_repositories_lose_their_oldest_idle_dependencies(at_home, monkeypatch):
    monkeypatch.setattr(slots, "OTHERS_BYTES", 250)
    others = [slots.Slot.of(Repository(at_home.root / n, at_home.root / n / ".git"), "1") for n in "abcd"]
    for age, slot in enumerate(others):
        with slot.take():
            slot.note_use(100)
        os.utime(slot.path / "usage.json", (age, age))
    at_home.commit({"package.json": "{}"})
    with others[0].take():
        verify(at_home, "true", setup="echo")
    assert [slot.path.exists() for slot in others] == [True, False, False, True]


def test_failed_setup_leaves_no_tree(at_home):
    verify(at_home, "true", setup="touch big && false")
    assert list(Repository.containing(at_home.repo).data_dir.rglob("big")) == []


def test_a_filter_of_the_repositorys_own_is_applied(at_home):
    for direction in ("clean", "smudge"):
        at_home.git("config", f"filter.rot13.{direction}", "tr a-z n-za-m")
    at_home.commit({".gitattributes": "vault filter=rot13\n", "vault": "plain\n"})
    assert at_home.git("show", "HEAD:vault") == "cynva"
    assert_green(verify(at_home, "grep plain vault && git diff --exit-code"))
