"""What Earnest's commands make of an imported issue, whose branch and worktree are not theirs."""

from tests.support import sequant
from tests.support.daemons import LABEL, once
from tests.support.forges.site import TEXT
from tests.support.project import GOOD
from tests.support.sequant import call, imported, logged, standings, tracked

BRANCH = "feature/1-greet-by-name"


def leave_behind(project, site, status, greeting="Hello, Ada\n", *, pull=True):
    """Issue 1 as sequant left it, with uncommitted notes in a worktree of its own."""
    site.issue(labels=LABEL)
    tree = project.root / "theirs"
    project.git("worktree", "add", "-q", "-b", BRANCH, str(tree))
    head = project.commit({"greeting.txt": greeting}, cwd=tree)
    (tree / "notes.txt").write_text("Mine\n")
    more = {"worktree": str(tree)}
    if pull:
        project.git("push", "-q", "origin", BRANCH)
        site.open_pull("owner", BRANCH, "main", "Greet by name", "")
        more["pr"] = {"number": site.pulls()[0].number, "url": site.pulls()[0].url}
    calls = [call("spec", 1, 2), call("exec", 3, 4), call("qa", 5, 6, verdict="READY_FOR_MERGE")]
    sequant.put_log(project, 0, 9, logged(1, *calls))
    sequant.put_state(project, tracked(1, status, **more))
    imported(project)
    return head


def is_untouched(project, head):
    return (project.git("rev-parse", BRANCH), (project.root / "theirs/notes.txt").exists()) == (head, True)


def test_delivered_work_is_left_alone_until_its_merge_is_seen(gitlab, at_home):
    head = leave_behind(at_home, gitlab, "ready_for_merge")
    gitlab.status(head, "failed", "red")
    assert at_home.run(issue=1)["state"] == "needs_review"
    assert (once(at_home).exit_code, standings(at_home)) == (0, {"1": "needs_review"})
    assert "`earnest ready 1`" in at_home.earnest("merge").stderr
    refused = at_home.earnest("resume", 1)
    assert (refused.returncode, "imported from sequant" in refused.stderr) == (2, True)
    child = at_home.run(issue=gitlab.issue("Wave", f"Depends on #1\n\n{TEXT}"))
    assert (child["state"], child["reason"]) == ("blocked", "DEPENDENCY")

    gitlab.merge(gitlab.pulls()[0].number)
    assert at_home.run(issue=1)["state"] == "merged"
    assert at_home.json("clean")[1]["removed"] == imported(at_home)["issues"] == []
    assert (at_home.calls(), gitlab.comments(1), is_untouched(at_home, head)) == ([], [], True)


def test_ready_checks_the_branch_and_takes_no_earlier_verdict_for_it(project, gitlab):
    head = leave_behind(project, gitlab, "ready_for_merge", "Go away, Ada\n")
    project.script({"loop": [GOOD]})
    [issue] = project.json("ready", 1)[1]["issues"]
    assert (project.phases(), issue["state"], issue["imported_from"]) == (["loop", "qa"], "ready", None)
    assert head in project.git("rev-list", issue["branch"]).split()
    assert is_untouched(project, head)
    assert [pull.head for pull in gitlab.pulls()] == [head]


def test_force_redoes_every_phase_on_another_branch(project, gitlab):
    head = leave_behind(project, gitlab, "ready_for_merge", pull=False)
    issue = project.run("--force", issue=1)
    assert (project.phases(), issue["state"], issue["branch"]) == (
        ["spec", "exec", "qa"],
        "ready",
        f"{BRANCH}-2",
    )
    assert is_untouched(project, head)
    assert (imported(project)["issues"], standings(project)) == ([], {"1": "ready"})


def test_the_daemon_starts_unfinished_work_only_for_its_label(gitlab, at_home):
    leave_behind(at_home, gitlab, "in_progress", pull=False)
    assert (once(at_home, "--label", "other").states, at_home.calls()) == ({}, [])
    assert once(at_home).states == {"1": "ready"}
