"""`earnest merge --resolve`."""

import re
import shlex
import signal

import pytest
import tomli_w

from tests.support.delivering import all_that_the_user_has, deliver
from tests.support.project import BAD, eventually
from tests.support.verifying import FILES, FIXED, NEW_TEST, PYTEST, SHOP

BOTH = {"write": {"greeting.txt": "Hello, Ada and Bob\n"}}


@pytest.fixture
def rivals(project):
    changes = {"1": {"greeting.txt": "Hello, Ada\n"}, "2": {"greeting.txt": "Hello, Bob\n"}}
    return deliver(project, changes, texts={"1": "# Greet Ada\n", "2": "# Greet Bob\n"})


def test_an_agent_resolves_conflicts_once_on_a_branch_of_its_own(project, rivals):
    refs, *rest = all_that_the_user_has(project)
    project.script({"merger": [{"exit": 1}, BOTH]})
    code, document = project.json("merge", 1, 2, "--resolve")
    branch = document["integration"]["branch"]
    assert (code, document["verdict"]) == (0, "resolved")
    assert project.git("show", f"{branch}:greeting.txt") == "Hello, Ada and Bob"
    assert project.git("rev-parse", f"{branch}^2") == rivals["2"]["head"]
    assert all(
        part in project.calls("merger")[0]["prompt"] for part in ("Greet Ada", "Greet Bob", "greeting.txt")
    )

    project.git("switch", "-q", branch)
    assert f"All on {branch}" in project.earnest("merge", 2, 1, "--resolve").stdout
    assert len(project.calls("merger")) == 2
    project.git("switch", "-q", "main")
    project.git("branch", "-D", branch)
    assert all_that_the_user_has(project) == [refs, *rest]


def test_without_resolve_the_advised_command_makes_the_held_branch_safe(project, rivals):
    advised = re.search(r"Once #1 is merged, earnest (.*) reworks #2", project.earnest("merge").stdout)
    project.git("merge", "-q", rivals["1"]["branch"])
    project.script({"exec": [BOTH], "loop": [BOTH]})
    project.earnest(*shlex.split(advised[1]))
    code, document = project.json("merge")
    assert (code, document["order"], project.calls("merger")) == (0, ["2"], [])


def test_markers_giving_up_and_red_checks_are_no_resolution(project, rivals):
    project.script(
        {
            "merger": [
                {"write": {"note.txt": "x"}, "sh": "git add -A; git commit -m Mine"},
                {"say": {"gave_up": "Only one name fits."}},
                BAD,
            ]
        }
    )
    outcomes = [project.json("merge", 1, 2, "--resolve") for _ in range(3)]
    assert [(code, document["verdict"]) for code, document in outcomes] == [(1, "unsafe")] * 3
    left, gave_up, red = (document["integration"] for _, document in outcomes)
    assert "left them in place" in left["failure"]
    assert "Only one name fits." in gave_up["failure"]
    assert red["evidence"]["verdict"] == "failed"
    assert "note.txt" not in project.files(red["branch"])


def test_a_resolution_that_drops_one_side_with_its_tests_needs_a_person(project):
    project.commit({**FILES, "earnest.toml": tomli_w.dumps({"checks": [{"name": "tests", "run": PYTEST}]})})
    other = {"shop.py": SHOP.replace("sum(prices)", "sum(list(prices))")}
    deliver(project, {"1": {"shop.py": FIXED, "tests/test_discount.py": NEW_TEST}, "2": other})
    project.script({"merger": [{"write": {**other, "tests/test_discount.py": None}}]})
    code, document = project.json("merge", 1, 2, "--resolve")
    finding = document["integration"]["evidence"]["findings"][0]
    assert (code, document["verdict"]) == (1, "needs_review")
    assert (finding["kind"], finding["subject"]) == ("test_changed", "tests/test_discount.py::test_discount")


@pytest.mark.parametrize(
    ("work", "verdict"), [("true", "unsafe"), ("printf '\\0both' > logo.png", "resolved")]
)
def test_a_binary_conflict_is_not_resolved_by_passing_over_it(project, work, verdict):
    deliver(project, {i: {"greeting.txt": f"Hello, {i}\n", "logo.png": f"\0{i}"} for i in "12"})
    project.script({"merger": [{**BOTH, "sh": work}]})
    assert project.json("merge", "--resolve")[1]["verdict"] == verdict


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_keeps_the_agents_edits_and_the_next_run_goes_on(project, rivals, ending):
    working = project.root / "working"
    project.script({"merger": [{"write": {"half.txt": "x"}, "sh": f"touch {working}; sleep 60"}, BOTH]})
    worktrees, process = project.git("worktree", "list"), project.start("merge", "--resolve")
    eventually(working.exists)
    process.send_signal(ending)
    process.wait()
    assert project.json("merge", "--resolve")[1]["verdict"] == "resolved"
    process.communicate()
    assert "half.txt" in project.files(
        project.git("for-each-ref", "--format=%(refname)", "refs/earnest/set-aside")
    )
    assert project.git("worktree", "list") == worktrees
