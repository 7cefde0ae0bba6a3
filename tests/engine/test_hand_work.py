"""People work in an issue's worktree and on its branch too. Nothing of theirs is lost or undone."""

import shutil
import signal
from pathlib import Path

import pytest

from tests.support.project import BAD, GOOD, error, eventually, review


def set_aside(project, name):
    refs = project.git("for-each-ref", "--format=%(refname)", "refs/earnest/set-aside").split()
    return [ref for ref in refs if name in project.files(ref)]


def test_edits_made_during_a_review_are_set_aside_and_named(project):
    project.script({"qa": [{**review(), "write": {"mine.txt": "x"}}]})
    done = project.earnest("run", project.issue())
    [ref], issue = set_aside(project, "mine.txt"), project.run()
    assert ref in done.stderr and ref in Path(issue["report"]).read_text()
    assert "mine.txt" not in project.files(issue["branch"])


def test_edits_made_during_the_checks_outlast_a_rebase(project):
    worktree = "$(git worktree list --porcelain | sed -n 's/^worktree //p' | tail -1)"
    meanwhile = f"cd {project.repo}; echo mine > {worktree}/greeting.txt; git commit -q --allow-empty -m New"
    once = f"if grep -q Ada greeting.txt && mkdir {project.root}/once; then {meanwhile}; fi"
    project.commit({"earnest.toml": f'[[checks]]\nname = "slow"\nrun = """{once}"""\n'})
    assert project.run()["state"] == "ready"
    assert [project.git("show", f"{ref}:greeting.txt") for ref in set_aside(project, "greeting.txt")] == [
        "mine"
    ]


def test_edits_made_after_an_interrupted_review_are_a_persons(project):
    project.script({"qa": [{"sh": f"touch junk.txt {project.root}/busy; sleep 120"}, review()]})
    process = project.start("run", project.issue())
    eventually((project.root / "busy").exists)
    process.send_signal(signal.SIGINT)
    process.wait()
    Path(project.earnest("worktree", 1).stdout.strip(), "mine.txt").write_text("x")
    assert project.files(project.run()["branch"]) == ["earnest.toml", "greeting.txt", "mine.txt"]


@pytest.mark.parametrize("elsewhere", [("--detach", "HEAD~1"), ("-c", "mine", "HEAD~1")])
def test_a_look_at_another_commit_is_not_taken_for_an_edit(project, elsewhere):
    issue = project.run()
    project.git("switch", *elsewhere, cwd=issue["worktree"])
    assert f"git switch {issue['branch']}" in project.earnest("run", project.issue()).stdout
    project.git("switch", issue["branch"], cwd=issue["worktree"])
    assert (project.run()["head"], len(project.calls())) == (issue["head"], 3)


def test_a_rebase_by_hand_after_a_coders_failure_keeps_its_history(project):
    project.script({"exec": [{**GOOD, "say": {"error": {"kind": "turn_cap"}}}, {}]})
    worktree = project.run()["worktree"]
    landed = project.commit({"other.txt": "x"})
    project.git("rebase", "main", cwd=worktree)
    rebased = project.git("rev-parse", "HEAD", cwd=worktree)
    assert (project.run()["head"], project.git("rev-parse", f"{rebased}~1")) == (rebased, landed)


def test_a_run_from_within_the_worktree_takes_no_settings_from_it(project):
    lax = '[[checks]]\nname = "lax"\nrun = "true"\n'
    project.script({"exec": [{"write": {**BAD["write"], "earnest.toml": lax}}]})
    issue = project.run()
    project.repo = Path(issue["worktree"])
    assert project.run()["state"] == issue["state"] == "blocked"
    assert project.json("verify", "--base", "main")[1]["head"] == issue["head"]


def test_uncommitted_work_follows_a_repository_that_was_moved_and_stays_with_one_that_was_copied(project):
    old = Path(project.run()["worktree"])
    (old / "mine.txt").write_text("x")
    original, project.repo = project.repo, shutil.copytree(project.repo, project.root / "copy")
    assert "mine.txt" not in project.files(project.run()["head"])
    project.repo = original.rename(project.root / "moved")
    issue = project.run()
    assert (issue["state"], "mine.txt" in project.files(issue["head"]), old.exists()) == (
        "ready",
        True,
        False,
    )


def test_an_issue_whose_commits_a_person_purged_starts_again(project):
    issue = project.run()
    project.git("worktree", "remove", issue["worktree"])
    project.git("branch", "-D", issue["branch"])
    project.git("gc", "-q", "--prune=now")
    assert (project.run()["state"], project.phases()[3:5]) == ("ready", ["spec", "exec"])


@pytest.mark.programs
@pytest.mark.parametrize("replaced", [False, True])
def test_a_commit_that_a_person_took_off_the_branch_stays_off(project, github, replaced):
    number = github.issue()
    first = project.run(issue=number)
    branch, dropped = first["branch"], github.push(first["branch"], {"oops.txt": "x"})
    assert project.run(issue=number)["head"] == dropped
    project.git("push", "-q", "--force", github.git_url, f"{first['head']}:refs/heads/{branch}")
    theirs = github.push(branch, {"better.txt": "x"}) if replaced else first["head"]
    assert (project.run("--force", issue=number)["head"], github.head(branch)) == (theirs, theirs)


@pytest.mark.programs
def test_a_persons_push_that_ends_blocked_makes_the_pull_request_a_draft(project, github):
    number = github.issue()
    theirs = github.push(project.run(issue=number)["branch"], BAD["write"])
    assert project.run(issue=number)["state"] == "blocked"
    [pull] = github.pulls()
    assert pull.draft and "## Blocked" in pull.body and theirs in pull.body


def test_a_red_push_is_not_left_ready_when_its_fix_fails(project, gitlab):
    number = gitlab.issue()
    gitlab.push(project.run(issue=number)["branch"], BAD["write"])
    project.script({"loop": [error("auth", message="/home/private")]})
    issue = project.run("--no-retry", issue=number)
    [pull] = gitlab.pulls()
    assert (issue["state"], pull.draft, "## Failed" in pull.body) == ("failed", True, True)
    assert "/home/private" in issue["detail"] and "/home/private" not in pull.body

    project.script({"loop": [GOOD]})
    assert (project.run(issue=number)["state"], gitlab.pulls()[0].draft) == ("ready", False)


@pytest.mark.programs
def test_an_issue_that_was_closed_is_neither_resumed_nor_forced_until_it_is_reopened(project, github):
    number = github.issue()
    project.script({"exec": [{"say": {"error": {"kind": "billing"}}}]})
    project.run(issue=number)
    github.close(number)
    assert project.json("resume", number)[1]["issues"][0]["state"] == "abandoned"
    forced = project.earnest("run", number, "--force")
    assert (forced.returncode, "Reopen it" in forced.stderr, project.phases()) == (2, True, ["spec", "exec"])


@pytest.mark.programs
def test_force_after_a_closed_pull_request_opens_another(project, github):
    number = github.issue()
    project.run(issue=number)
    github.close(github.pulls()[0].number, on_pull=True)
    assert project.run(issue=number)["state"] == "abandoned"
    assert project.run("--force", issue=number)["state"] == "ready"
    assert sorted(pull.state for pull in github.pulls()) == ["closed", "open"]


def gate(project, branch, issue=None):
    return project.json("ready", issue or project.issue(), "--branch", branch, "--base", "main")[1]["issues"][
        0
    ]


def branch_with(project, name, turn):
    project.git("switch", "-qc", name, "main")
    project.commit(turn["write"])
    project.git("switch", "-q", "main")


def test_one_branchs_ending_is_not_given_to_the_next(project):
    branch_with(project, "good", GOOD)
    branch_with(project, "bad", BAD)
    assert [gate(project, name)["state"] for name in ("good", "bad")] == ["ready", "blocked"]


def test_another_branch_is_kept_apart_from_the_issues_pull_request(project, gitlab):
    first = project.run(issue=(number := gitlab.issue()))
    assert gate(project, f"origin/{first['branch']}", number)["pr"] == first["pr"]
    branch_with(project, "bad", BAD)
    issue = gate(project, "bad", number)
    assert (issue["state"], issue["pr"], [pull.draft for pull in gitlab.pulls()]) == (
        "blocked",
        None,
        [False],
    )


@pytest.mark.parametrize(
    ("change", "state"),
    [(("reset", "-q", "--hard", "HEAD~1"), "blocked"), (("commit", "-qa", "--amend", "-m", "Bo"), "ready")],
)
def test_the_copy_of_a_checked_out_branch_follows_a_rewrite(project, change, state):
    project.git("switch", "-qc", "mine")
    project.commit(BAD["write"])
    project.commit(GOOD["write"])
    assert gate(project, "mine")["state"] == "ready"
    (project.repo / "greeting.txt").write_text("Hello, Bo\n")
    project.git(*change)
    issue = gate(project, "mine")
    assert (issue["state"], issue["head"]) == (state, project.git("rev-parse", "mine"))


def test_a_copy_whose_setup_failed_follows_the_amended_commit(project):
    project.configure(workspace={"setup": "! test -f broken.txt"})
    project.git("switch", "-qc", "mine")
    project.commit({**GOOD["write"], "broken.txt": ""})
    assert gate(project, "mine")["reason"] == "setup"
    project.git("rm", "-q", "broken.txt")
    project.git("commit", "-q", "--amend", "-m", "Mended")
    assert gate(project, "mine")["state"] == "ready"


def test_the_fixes_on_a_copy_outlast_a_rewrite(project):
    project.script({"loop": [GOOD]})
    project.git("switch", "-qc", "mine")
    project.commit({**BAD["write"], "oops.txt": "x"})
    gate(project, "mine")
    project.git("mv", "oops.txt", "better.txt")
    project.git("commit", "-q", "--amend", "-m", "Better")
    issue = gate(project, "mine")
    assert project.files(issue["head"]) == ["better.txt", "earnest.toml", "greeting.txt"]
    assert (issue["state"], project.phases()) == ("ready", ["loop", "qa", "qa"])


def test_a_branch_that_came_from_the_remote_is_judged_as_it_is_there_now(project, gitlab):
    gitlab.push("theirs", GOOD["write"], start="main")
    number = gitlab.issue()
    assert gate(project, "origin/theirs", number)["state"] == "ready"
    pushed = gitlab.push("theirs", BAD["write"])
    issue = gate(project, "origin/theirs", number)
    assert (issue["state"], issue["head"]) == ("blocked", pushed)


def test_commits_from_a_second_checkout_of_the_branch_are_not_reverted(project):
    first = project.run()
    project.git("switch", "--ignore-other-worktrees", first["branch"])
    mine = project.commit({"mine.txt": "x"})
    assert "Switch to another branch" in project.run()["detail"]
    assert (project.git("rev-parse", "HEAD"), project.git("status", "--porcelain")) == (mine, "")
    project.git("switch", "main")
    Path(first["worktree"], "also.txt").write_text("x")
    assert {"mine.txt", "also.txt"} < set(project.files(project.run()["head"]))


def test_a_commit_that_a_person_undid_in_the_worktree_keeps_its_files(project):
    project.git("reset", "--soft", "HEAD~1", cwd=project.run()["worktree"])
    assert (project.run()["state"], len(project.calls())) == ("ready", 3)


def test_a_rejection_stands_though_the_reviewer_renamed_the_branch(project):
    project.script({"qa": [{**review("not_met"), "sh": "git branch -m other"}, review()]})
    assert (project.run()["reason"], len(project.calls("qa"))) == ("LOOP_NO_DIFF", 1)
