"""A commit that was purged from the base never comes back with an issue's branch."""

import pytest

from tests.support.forges.site import CREATE_PULL
from tests.support.project import GOOD, review


@pytest.fixture
def purged(project, gitlab):
    commit = project.commit({"customers.csv": "private\n"})
    project.git("push", "-q")
    return commit


def purge(project, then):
    return f"cd {project.repo}; git reset -q --hard HEAD~1; {then}; git commit -qam New; git push -qf"


def purge_now(project):
    project.git("reset", "-q", "--hard", "HEAD~1")
    project.commit({"other.txt": "x"})
    project.git("push", "-qf")


def assert_stays_out(project, gitlab, purged, issue):
    assert (issue["state"], gitlab.head(issue["branch"])) == ("ready", issue["head"]), issue["detail"]
    assert purged not in project.git("rev-list", issue["head"])
    assert "customers.csv" not in project.files(issue["head"])


@pytest.mark.parametrize("flags", [(), ("--no-rebase",)])
def test_a_conflict_with_the_new_base_is_resolved_without_a_merge(project, gitlab, purged, flags):
    meanwhile = purge(project, "echo 'Hello, Bo' > greeting.txt")
    project.script({"exec": [{**GOOD, "sh": meanwhile}], "loop": [GOOD]})
    issue = project.run(*flags, issue=gitlab.issue())
    assert_stays_out(project, gitlab, purged, issue)
    assert "Greet by name" in project.git("log", "-1", "--format=%s", issue["head"])


def test_a_delivered_pull_request_moves_with_a_persons_commits(project, gitlab, purged):
    number = gitlab.issue()
    branch = project.run(issue=number)["branch"]
    gitlab.push(branch, {"theirs.txt": "x"})
    project.run(issue=number)
    purge_now(project)
    issue = project.run(issue=number)
    assert_stays_out(project, gitlab, purged, issue)
    assert project.git("log", "--format=%an", f"main..{branch}").split() == ["Writer", "Test"]


@pytest.mark.parametrize("conflicts", [False, True])
def test_a_push_on_top_of_the_old_branch_does_not_bring_it_back(project, gitlab, purged, conflicts):
    number = gitlab.issue()
    branch = project.run(issue=number)["branch"]
    project.script({"qa": [{"exit": 1}]})
    for name in ("one.txt", "two.txt"):
        project.commit({"customers.csv": None} if name == "one.txt" else {})
        project.git("reset", "-q", project.git("commit-tree", "HEAD^{tree}", "-m", f"Root before {name}"))
        project.commit({name: "Ours\n"})
        project.git("push", "-qf")
        assert project.run("--no-retry", issue=number)["state"] == "failed"
    gitlab.push(branch, {"theirs.txt": "x", **({"two.txt": "Theirs\n"} if conflicts else {})})
    project.script({"loop": [{"write": {"two.txt": "Both\n"}}]})
    issue = project.run(issue=number)
    assert_stays_out(project, gitlab, purged, issue)
    assert ("theirs.txt" in project.files(issue["head"]), len(project.calls("loop"))) == (True, conflicts)


def test_a_delivery_that_failed_before_the_purge_is_not_just_repeated(project, gitlab, purged):
    gitlab.fail(CREATE_PULL)
    number = gitlab.issue()
    assert project.run(issue=number)["state"] == "failed"
    purge_now(project)
    assert_stays_out(project, gitlab, purged, project.run(issue=number))


def test_a_worktree_from_a_failed_setup_starts_from_the_new_base(project, gitlab, purged):
    project.configure(workspace={"setup": "! test -f customers.csv"})
    number = gitlab.issue()
    assert project.run(issue=number)["reason"] == "setup"
    purge_now(project)
    assert_stays_out(project, gitlab, purged, project.run(issue=number))


def test_a_base_that_was_rewritten_from_its_root_is_followed(project):
    rewrite = f"cd {project.repo}; git update-ref refs/heads/main $(git commit-tree -m Root 'HEAD^{{tree}}')"
    project.script({"qa": [{**review(), "sh": rewrite}]})
    issue = project.run()
    assert (issue["state"], project.phases()) == ("ready", ["spec", "exec", "qa"])
    assert project.git("rev-parse", f"{issue['head']}^") == project.git("rev-parse", "main")
