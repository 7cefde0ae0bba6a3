"""Dependencies, chains and order."""

import pytest

from tests.support.project import ISSUE


@pytest.fixture
def files(project):
    """Issue files with these dependency lines; each issue's agent writes a file named after it."""
    project.script({"exec": [{"sh": "echo x > $EARNEST_ISSUE.txt"}], "9:exec": [{}]})
    return lambda lines: [project.issue(f"{n}.md", f"{line}\n\n{ISSUE}") for n, line in lines.items()]


def run(project, *args):
    return {issue["id"]: issue for issue in project.json("run", *args)[1]["issues"]}


def started(project):
    return [call["subject"] for call in project.calls("spec")]


def made(project, issue):
    return [name[0] for name in project.files(issue["branch"]) if name[0].isdigit()]


def test_an_issue_with_two_parents_starts_from_their_merge_and_is_reviewed_on_its_own_change(project, files):
    issues = run(project, *files({3: "Depends on #1, #2", 1: "", 2: ""}))
    assert made(project, issues["3"]) == ["1", "2", "3"]
    assert "1.txt" not in project.calls("qa")[-1]["prompt"]
    assert run(project, *files({3: "Depends on #1, #2", 1: "", 2: ""}))["3"]["head"] == issues["3"]["head"]
    assert len(project.calls()) == 9


def test_parents_that_conflict_block_their_child(project, files):
    project.script({"exec": [{"sh": "echo $EARNEST_ISSUE > same.txt"}]})
    assert run(project, *files({1: "", 2: "", 3: "Depends on #1 and #2"}))["3"]["reason"] == "CONFLICT"
    assert "3" not in started(project)


def test_a_failure_blocks_only_its_descendants(project, files):
    issues = run(project, *files({9: "", 2: "Blocked by #9", 3: "Depends on #2", 4: ""}))
    assert [issue["reason"] for issue in issues.values()] == [
        *("NO_IMPLEMENTATION", "DEPENDENCY", "DEPENDENCY", "READY_FOR_MERGE")
    ]
    assert sorted(started(project)) == ["4", "9"]


def test_the_longest_path_goes_first(project, files):
    run(project, *files({1: "", 2: "", 3: "Depends on #2"}), "--concurrency", 1, "--phases", "spec")
    assert started(project) == ["2", "1", "3"]


def test_sequential_shares_no_commits_and_stops_at_the_first_failure(project, files):
    issues = run(project, *files({1: "", 2: "", 9: "", 3: ""}), "--sequential")
    assert (started(project), made(project, issues["2"])) == (["1", "2", "9"], ["2"])
    assert issues["3"]["reason"] == "DEPENDENCY"


def test_batches_run_in_order_whatever_their_outcome(project, files):
    one, nine, two = files({1: "", 9: "", 2: ""})
    assert run(project, "--batch", f"{one} {nine}", "--batch", two)["2"]["state"] == "ready"
    assert [call["subject"] for call in project.calls()][-3:] == ["2"] * 3


def test_a_chain_resumes_from_its_last_good_link(project, files):
    chain = files({1: "", 9: "", 3: ""})
    assert run(project, *chain, "--chain")["3"]["reason"] == "DEPENDENCY"
    project.script({"exec": [{"sh": "echo x > $EARNEST_ISSUE.txt"}]})
    files({9: "Now with more detail."})
    assert run(project, chain[1], "--force")["9"]["state"] == "ready"
    assert made(project, run(project, *chain, "--chain")["3"]) == ["1", "3", "9"]
    assert started(project).count("1") == 1


def test_a_child_follows_its_parents_new_commits(project, files):
    pair = files({1: "", 2: "Depends on #1"})
    project.commit({"5.txt": "x"}, cwd=run(project, *pair)["1"]["worktree"])
    child = run(project, *pair)["2"]
    assert (child["state"], made(project, child)) == ("ready", ["1", "2", "5"])
    assert project.phases()[6:] == ["qa", "qa"]


def test_a_dependency_delivered_earlier_is_built_on(project, files):
    run(project, *files({1: ""}))
    assert made(project, run(project, *files({2: "Depends on #1"}))["2"]) == ["1", "2"]


def test_a_dry_run_draws_the_graph(project, files):
    drawn = project.earnest(
        "run", *files({1: "", 2: "Depends on #1", 3: "Depends on #1", 4: "Depends on #2 #3"}), "-d"
    )
    assert "  #1\n  ├─ #2\n  └─ #3\n     └─ #4 (also after #2)\n" in drawn.stdout


def test_strict_preflight_makes_a_chains_warnings_fatal(project, files):
    chain = [*files({2: "Depends on #1"}), project.issue("1.md", "# Vague\n")]
    done = project.earnest("run", *chain, "--chain", "--strict-preflight")
    assert (done.returncode, project.calls()) == (2, [])
    assert "no acceptance criteria" in done.stderr and "another order: 1, 2" in done.stderr
