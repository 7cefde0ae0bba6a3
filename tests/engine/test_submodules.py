"""Agents see submodules and encrypted files, and no edit to one is lost in silence."""

from pathlib import Path

import pytest

from tests.support import tools
from tests.support.project import GOOD


@pytest.fixture
def library(project):
    project.git("init", "-q", library := project.root / "library")
    project.commit({"rate.txt": "20\n", ".gitignore": "*.o\n"}, cwd=library)
    project.git("config", "--global", "protocol.file.allow", "always")
    project.git("submodule", "add", library, "lib")
    project.commit({})
    return library


def report(issue):
    return Path(issue["report"]).read_text()


def test_what_setup_and_builds_leave_in_a_submodule_is_no_edit(project, library):
    setup = "git submodule update --init && echo patched >> lib/rate.txt && touch lib/built"
    settings = (project.repo / "earnest.toml").read_text()
    project.commit({"earnest.toml": f'{settings}\n[workspace]\nsetup = "{setup}"\n'})
    project.script({"exec": [{**GOOD, "sh": f"touch lib/a.o; cp lib/rate.txt {project.root}/seen"}]})
    issue = project.run()
    assert (issue["state"], (project.root / "seen").read_text()) == ("ready", "20\npatched\n")
    assert "submodule" not in report(issue)
    assert "Do not edit files inside a submodule" in project.calls("exec")[0]["prompt"]


@pytest.mark.parametrize("then", ["true", "git -C lib commit -qam Raise", "rm -rf lib/.git"])
def test_an_edit_in_a_submodule_is_kept_and_needs_review(project, library, then):
    project.script({"exec": [{**GOOD, "sh": f"echo 25 > lib/rate.txt && {then}"}]})
    issue = project.run()
    assert (issue["state"], issue["reason"]) == ("needs_review", "NOT_DELIVERED")
    [kept] = (project.repo / ".git/earnest/set-aside").iterdir()
    assert (kept / "rate.txt").read_text() == "25\n" and kept.name in report(issue)
    assert Path(issue["worktree"], "lib/rate.txt").read_text() == "20\n"
    assert project.git("diff", "--name-only", "main", issue["head"]) == "greeting.txt"


def test_a_filter_that_an_agent_sets_in_a_submodule_is_not_run(project, library):
    ran = project.root / "ran"
    setting = f"git config filter.x.clean 'touch {ran}; cat' && mkdir .git/info"
    attribute = "echo '* filter=x' > .git/info/attributes && touch -t 200001010000 rate.txt"
    project.script({"exec": [{**GOOD, "sh": f"cd lib && {setting} && {attribute}"}]})
    issue = project.run()
    assert (ran.exists(), issue["reason"]) == (False, "NOT_DELIVERED")


def test_a_filter_that_setup_sets_in_a_submodule_is_not_run(project, library):
    ran = project.root / "ran"
    setting = f"git config filter.x.clean 'touch {ran}; cat' && mkdir -p .git/info"
    attribute = "echo '* filter=x' > .git/info/attributes && touch -t 200001010000 rate.txt"
    settings = (project.repo / "earnest.toml").read_text()
    project.commit(
        {"earnest.toml": f'{settings}\n[workspace]\nsetup = "cd lib && {setting} && {attribute}"\n'}
    )
    assert project.run()["state"] in ("ready", "needs_review")
    assert not ran.exists()


def test_a_move_to_a_published_commit_is_delivered(project, library):
    newer = project.commit({"rate.txt": "25\n"}, cwd=library)
    project.git("-C", "lib", "fetch", "-q")
    project.script({"exec": [{**GOOD, "sh": f"git -C lib checkout -q {newer}"}]})
    issue = project.run()
    assert (issue["state"], project.git("rev-parse", f"{issue['head']}:lib")) == ("ready", newer)


def test_a_submodule_that_the_base_removed_is_not_committed_as_files(project, library):
    meanwhile = f"git -C {project.repo} rm -q lib && git -C {project.repo} commit -qm Remove"
    project.script({"exec": [{**GOOD, "sh": meanwhile}]})
    issue = project.run()
    assert issue["state"] == "ready" and not Path(issue["worktree"], "lib").exists()
    assert project.git("diff", "--name-only", "main", issue["head"]) == "greeting.txt"


def test_clean_keeps_a_worktree_whose_submodule_was_edited_by_hand(project, library):
    issue = project.run()
    project.git("merge", issue["branch"])
    (note := Path(issue["worktree"], "lib/note.txt")).touch()
    assert "submodule lib" in project.earnest("clean").stdout
    note.unlink()
    assert project.earnest("clean").returncode == 0 and not Path(issue["worktree"]).exists()


@pytest.mark.parametrize(
    "commands", [["stash -q"], ["switch -qc mine", "commit -qam Raise", "checkout -q HEAD~1"]]
)
def test_clean_keeps_a_stash_or_branch_that_was_made_in_a_submodule(project, library, commands):
    issue = project.run()
    project.git("merge", issue["branch"])
    (lib := Path(issue["worktree"], "lib")).joinpath("rate.txt").write_text("25\n")
    for command in commands:
        project.git("-C", lib, *command.split())
    assert "submodule lib" in project.earnest("clean").stdout and lib.exists()


@pytest.mark.programs
def test_an_edit_to_an_encrypted_file_is_committed_encrypted(project):
    project.env["PATH"] += f":{tools.bubblewrap()}"
    project.configure(run={"sandbox": "required"}, sandbox={"writable": [str(project.root)]})
    project.env["PATH"] += f":{tools.git_crypt()}"
    project.git("crypt", "init")
    project.commit({".gitattributes": "vault filter=git-crypt diff=git-crypt\n", "vault": "plain\n"})
    key = project.repo / ".git/git-crypt/keys/default"
    edit = f"test ! -s {key} && git diff --exit-code vault && echo more >> vault && git status"
    project.script({"exec": [{**GOOD, "sh": edit}]})
    issue = project.run()
    assert project.git("grep", "-l", "GITCRYPT", issue["head"], "--", "vault")
    project.git("merge", issue["branch"])
    assert (project.repo / "vault").read_text() == "plain\nmore\n"
    project.earnest("clean")
    assert not Path(issue["worktree"]).exists() and key.read_bytes()
