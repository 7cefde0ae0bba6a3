"""Runs from a subfolder with its own settings, from the top of a bare clone, and beside a sibling."""

from pathlib import Path

import pytest

from earnest.config.layers import layer_of
from earnest.config.subproject import from_root
from tests.support.project import GOOD


@pytest.fixture
def api(project):
    """The root's file has a check that cannot pass."""
    own = '[workspace]\nsetup = "cp .env ready"\ncopy = [".env"]\n'
    own += '[[checks]]\nname = "api"\nrun = "test -f ready && grep Hello ../../greeting.txt"\n'
    root = '[[checks]]\nname = "root"\nrun = "missing-program"\n'
    files = {"apps/api/earnest.toml": own, "apps/api/src/a": "", "earnest.toml": root}
    project.commit({**files, ".gitignore": ".env\n"})
    (project.repo / "apps/api/.env").touch()
    return project.repo / "apps/api"


def test_a_subfolders_file_applies_there_and_to_its_issue_from_anywhere(project, api):
    root, project.repo = project.repo, api / "src"
    waiting = project.run("--approve-plan")
    project.repo = root
    [issue] = project.json("approve", waiting["id"])[1]["issues"]
    assert issue["state"] == "ready", issue["detail"]
    assert "--project apps/api" in Path(issue["report"]).read_text()
    flags = ("--base", "main", "--head", issue["head"], "--project", "apps/api/")
    assert [check["name"] for check in project.json("verify", *flags)[1]["checks"]] == ["api"]
    assert "has no earnest.toml" in project.earnest("verify", "--project", "apps").stderr


def test_a_change_cannot_bring_its_own_subfolder_settings(project, api):
    project.commit({"other/earnest.toml": '[[checks]]\nname = "easy"\nrun = "true"\n'})
    project.repo /= "other"
    evidence = project.json("verify", "--base", "HEAD~1")[1]
    assert [check["name"] for check in evidence["checks"]] == ["root"]
    assert "other/earnest.toml" in [
        f["subject"] for f in evidence["findings"] if f["kind"] == "protected_path"
    ]


def test_what_a_subfolders_file_leaves_out_is_detected_there(project):
    project.commit({"a/b/earnest.toml": "", "a/b/Makefile": "test:\n\ttest -f here\n", "a/b/here": ""})
    project.commit({"a/b/more": ""})
    project.repo /= "a/b"
    checks = project.json("verify", "--base", "HEAD~1")[1]["checks"]
    assert [(check["command"], check["passed"]) for check in checks] == [("make test", True)]


def test_patterns_in_a_subfolders_file_start_there():
    layer = layer_of({"evidence": {"protected": ["*.sql", "/db/", "!db/seed.sql"]}}, "")
    expected = ["/api/**/*.sql", "/api/db/", "!/api/db/seed.sql"]
    assert from_root(layer, "api").says("evidence", "protected") == expected


def test_the_top_folder_of_a_bare_clone_stands_for_its_default_branchs_worktree(project):
    project.git("clone", "-q", "--bare", project.repo, (top := project.root / "top") / ".bare")
    (top / ".git").write_text("gitdir: ./.bare\n")
    project.repo = top
    assert "git worktree add" in project.earnest("status").stderr
    project.git("worktree", "add", "-qb", "another", "another")
    project.git("worktree", "add", "-q", "main")
    (top / "another/earnest.toml").write_text("broken")
    issue = project.run()
    assert issue["state"] == "ready"
    project.repo = Path(issue["worktree"])
    assert project.json("status")[1]["issues"][0]["id"] == issue["id"]


def test_an_agent_gets_a_copy_of_a_sibling_which_clean_removes(project):
    (project.root / "library").mkdir()
    (rate := project.root / "library/rate").write_text("20\n")
    project.commit({"tsconfig.json": '{"references": [{"path": "../library"}]}'})
    project.script({"exec": [{**GOOD, "sh": "cp ../library/rate seen; echo 25 > ../library/rate"}]})
    issue = project.run()
    assert (project.git("show", f"{issue['head']}:seen"), rate.read_text()) == ("20", "20\n")
    project.git("merge", issue["branch"])
    assert "copy of library are kept" in project.earnest("clean").stderr
    assert list(Path(issue["worktree"]).parent.iterdir()) == []
    assert [kept.read_text() for kept in project.repo.glob(".git/earnest/set-aside/*/library/*")] == ["25\n"]


def test_an_edit_in_a_siblings_copy_is_kept_when_the_original_changes(project):
    (project.root / "library").mkdir()
    (project.root / "library/untouched").touch()
    project.commit({"tsconfig.json": '{"references": [{"path": "../library"}]}'})
    (Path(project.run()["worktree"]).parent / "library/mine").write_text("By hand\n")
    (project.root / "library/new").touch()
    project.run(issue=project.issue("2.md"))
    assert [kept.name for kept in project.repo.glob(".git/earnest/set-aside/*/library/*")] == ["mine"]
