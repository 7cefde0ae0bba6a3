"""What a stack's pull requests show, as its links are run again, merged and closed."""

import time

import pytest

from tests.support.daemons import LABEL, once, said
from tests.support.forges.site import TEXT

ON_FIRST = f"Depends on #1\n\n{TEXT}"


@pytest.fixture(autouse=True)
def each_issue_writes_its_own_file(project):
    project.script({"exec": [{"sh": "echo x > $EARNEST_ISSUE.txt"}]})


def shown(site, project):
    """Each open pull request's base, and the files that it changes."""
    project.git("fetch", "-q", "origin")
    return [
        (pull.base, project.git("diff", "--name-only", f"origin/{pull.base}...origin/{pull.branch}"))
        for pull in site.pulls()
        if pull.state == "open"
    ]


def test_a_link_that_depends_on_a_lower_one_keeps_its_place_when_run_alone(gitlab, project):
    stack = [gitlab.issue("a"), gitlab.issue("b"), gitlab.issue("c", ON_FIRST)]
    project.json("run", *stack, "--stacked")

    assert project.run(issue=3)["state"] == "ready"

    assert shown(gitlab, project)[2] == ("feature/2-b", "3.txt")
    assert "holds those commits" not in gitlab.pulls()[2].body


def test_a_link_that_must_target_the_base_says_whose_commits_it_holds(gitlab, project):
    first, *stack = gitlab.issue("a"), gitlab.issue("b"), gitlab.issue("c", ON_FIRST)
    project.run(issue=first)
    project.json("run", *stack, "--stacked")

    assert shown(gitlab, project)[2] == ("main", "1.txt\n2.txt\n3.txt")
    assert "It builds on #2, #1, and holds those commits too" in gitlab.pulls()[2].body


def test_a_merged_dependency_of_an_upper_link_comes_in_from_below(gitlab, project):
    first, *stack = gitlab.issue("a"), gitlab.issue("b"), gitlab.issue("c", ON_FIRST)
    project.run(issue=first)
    project.json("run", *stack, "--stacked")
    gitlab.push("main", {"elsewhere.txt": "x"})
    gitlab.merge(first, squash=True)
    assert project.json("run", 3)[0] == 0
    assert shown(gitlab, project)[1] == ("main", "2.txt\n3.txt")

    for again in ([*stack, "--stacked"], [2], [3]):
        assert project.json("run", *again)[0] == 0
        assert shown(gitlab, project) == [("main", "2.txt"), ("feature/2-b", "3.txt")]
        assert "1.txt" in project.files(gitlab.head("feature/3-c"))


@pytest.fixture
def pair(gitlab, at_home):
    """The pull requests of an issue, and of one that depends on it."""
    gitlab.issue("a", labels=LABEL)
    gitlab.issue("b", ON_FIRST, labels=LABEL)
    assert at_home.json("run", 1, 2, "--stacked")[0] == 0
    return gitlab.pulls()


def test_a_child_keeps_the_commits_of_a_parent_that_is_stopped_for_now(gitlab, at_home):
    gitlab.issue("a", labels=LABEL)
    gitlab.issue("b", ON_FIRST, labels=LABEL)
    once(at_home)
    parent, child = gitlab.pulls()
    gitlab.status(parent.head, "failed", "a fluke")
    assert once(at_home).states == {"1": "blocked"}

    assert at_home.run(issue=2)["reason"] == "DEPENDENCY"

    assert gitlab.head(child.branch) == child.head


@pytest.mark.parametrize("flaky", [2, 3])
def test_a_blocked_link_follows_the_links_below_it(gitlab, at_home, flaky):
    at_home.json("run", *map(gitlab.issue, "abc"), "--stacked")
    gitlab.status(gitlab.pulls()[flaky - 1].head, "failed", "a fluke")
    assert once(at_home).states == {str(flaky): "blocked"}

    gitlab.merge(1, squash=True)

    assert [once(at_home).states for _ in range(2)] == [{"1": "merged", "2": "ready", "3": "ready"}, {}]
    assert shown(gitlab, at_home) == [("main", "2.txt"), ("feature/2-b", "3.txt")]


def test_a_review_above_a_closed_link_is_answered_with_a_call_for_a_person(gitlab, at_home, pair):
    parent, child = pair
    gitlab.close(parent.number, on_pull=True)
    once(at_home)
    gitlab.review(child.number, "Be warmer.", path="2.txt")

    assert [once(at_home).states for _ in range(2)] == [{"2": "blocked"}, {}]

    assert len(said(gitlab, 2, "DEPENDENCY")) == 1


def test_a_link_that_is_merged_into_a_merged_branch_is_not_taken_for_merged(site, project):
    stack = [site.issue(title) for title in "abc"]
    project.json("run", *stack, "--stacked")
    for pull in site.pulls()[:2]:
        site.merge(pull.number, squash=True)
        time.sleep(site.kind == "gitea")  # It keeps whole seconds.

    def states():
        return [issue["state"] for issue in project.json("run", *stack, "--stacked")[1]["issues"]]

    assert states() == ["merged", "abandoned", "blocked"]

    site.reopen(2)  # Gitea closes an issue on a merge into any branch.
    assert project.run("--force", issue=2)["state"] == "ready"
    assert states() == ["merged", "ready", "ready"]
    assert shown(site, project) == [("feature/2-b", "3.txt"), ("main", "2.txt")]


def test_a_stack_that_is_merged_from_the_top_down_is_merged(gitlab, at_home, pair):
    for pull in reversed(pair):
        gitlab.merge(pull.number, squash=True)

    assert once(at_home).states == {"1": "merged", "2": "merged"}
