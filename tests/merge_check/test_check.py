"""`earnest merge` on branches that Earnest delivered."""

import re
import shlex

import pytest
import tomli_w

from tests.support.delivering import all_that_the_user_has, deliver
from tests.support.project import ISSUE
from tests.support.verifying import FILES, PYTEST, SHOP, TEST_ONE

LINES = "".join(f"line {number}\n" for number in range(1, 13))


def check_with(project, command, files=None, **tables):
    settings = {"checks": [{"name": "tests", "run": command}], **tables}
    project.commit({"earnest.toml": tomli_w.dumps(settings), **(files or {})})


def problems(document):
    return [(problem["kind"], problem["issues"]) for problem in document["problems"]]


def test_two_branches_that_pass_alone_and_fail_together_are_caught(project):
    check_with(project, PYTEST, FILES)
    renamed = {"shop.py": SHOP.replace("discount", "rebate")}
    caller = {"tests/test_cart.py": TEST_ONE.replace("[5]", "[5], discount=0")}
    deliver(project, {"1": renamed, "2": caller})
    before, calls = all_that_the_user_has(project), project.calls()

    assert [project.json("merge", issue)[1]["verdict"] for issue in "12"] == ["safe", "safe"]
    code, document = project.json("merge", 1, 2)

    assert (code, document["verdict"], problems(document)) == (1, "unsafe", [("checks", ["1", "2"])])
    assert (document["order"], document["held_back"]) == (["1"], ["2"])
    [finding] = document["problems"][0]["evidence"]["findings"]
    assert (finding["kind"], finding["subject"]) == ("test_failing", "tests/test_cart.py::test_one")
    assert (finding["before"], document["evidence"]["findings"]) == ("", []), (
        "every key is there, as in verify"
    )
    text = project.earnest("merge", 1, 2).stdout
    assert all(part in text for part in ("UNSAFE", "#1 + #2 fail together", "test_one", "Without #2"))
    assert (all_that_the_user_has(project), project.calls()) == (before, calls)


@pytest.mark.parametrize("renamed_by", ["a branch", "the base"])
def test_a_branchs_new_test_that_is_skipped_in_the_whole_needs_review(project, renamed_by):
    check_with(project, PYTEST, {**FILES, "tax.py": ""})
    optional = "import pytest\ndef test_tax():\n    pytest.importorskip('tax')\n"
    deliver(project, {"1": {"tests/test_tax.py": optional}})
    assert project.json("merge")[1]["verdict"] == "safe"
    renaming = {"tax.py": None, "duty.py": ""}
    deliver(project, {"2": renaming}) if renamed_by == "a branch" else project.commit(renaming)

    code, document = project.json("merge")

    assert (code, document["verdict"]) == (1, "needs_review")
    assert document["evidence"]["findings"][0]["subject"] == "tests/test_tax.py::test_tax"


def test_the_smallest_failing_group_is_found_and_no_tree_runs_twice(project):
    runs = project.root / "runs"
    check_with(project, f"echo *.on >> {runs}; ! ls b.on d.on")
    deliver(project, {name: {f"{name}.on": ""} for name in "abcde"})
    runs.write_text("")
    _, document = project.json("merge", *"abcde")
    assert (problems(document), document["order"]) == ([("checks", ["b", "d"])], [*"abce"])
    first_time = runs.read_text()
    assert len(set(first_time.splitlines())) < 10, "there are ten pairs alone"
    project.json("merge", *"abcde")
    assert runs.read_text() == first_time


def test_overlaps_give_lines_and_a_conflict_holds_back_one_side(project):
    project.commit({"-odd name.txt": LINES})
    edits = {"1": ("line 2", "one"), "2": ("line 2", "two"), "3": ("line 9\nline 10", "three")}
    changes = {issue: {"-odd name.txt": LINES.replace(*edit)} for issue, edit in edits.items()}
    deliver(project, {**changes, "4": {"other.txt": ""}})
    code, document = project.json("merge", 1, 2, 3, 4)
    assert (code, problems(document), document["order"]) == (1, [("conflict", ["1", "2"])], ["4", "1", "3"])
    assert document["problems"][0]["files"] == ["-odd name.txt"]
    assert document["overlaps"][0]["same_lines"]

    code, document = project.json("merge", 1, 3)
    lines = {"1": [{"first": 2, "last": 2}], "3": [{"first": 9, "last": 10}]}
    assert (code, document["overlaps"]) == (
        0,
        [{"path": "-odd name.txt", "lines": lines, "same_lines": False}],
    )


def test_a_child_brings_its_parent_and_does_not_overlap_with_it(project):
    changes = {"1": {"a.txt": "one\n"}, "2": {"a.txt": "two\n"}}
    deliver(project, changes, texts={"2": f"{ISSUE}\nDepends on #1\n"})
    code, document = project.json("merge", 2)
    assert (code, document["order"], document["overlaps"]) == (0, ["1", "2"], [])

    project.git("merge", "-q", "--squash", document["issues"][0]["branch"])
    project.git("commit", "-qm", "Squashed")
    done = project.earnest("merge")
    assert (done.returncode, "#1 is left out: it is merged" in done.stderr) == (1, True)
    advised = re.search(r"up to date with earnest (.*), and check again", done.stdout)
    calls = project.calls()
    project.earnest(*shlex.split(advised[1]), "--phases", "exec")
    code, document = project.json("merge")
    assert (code, document["order"], document["behind"], project.calls()) == (0, ["2"], [], calls)


def test_the_base_and_the_branch_count_as_they_are_now(project):
    check_with(project, "! ls a.on b.on")
    entries = deliver(project, {"1": {"a.on": ""}, "2": {"c.txt": ""}})
    project.commit({"b.on": ""})
    moved = project.commit({"d.txt": ""}, cwd=entries["2"]["worktree"])
    _, document = project.json("merge", 1, 2)
    assert (problems(document), document["issues"][1]["head"]) == ([("checks", ["1"])], moved)
    text = project.earnest("merge", 1, 2).stdout
    assert "#1 fails alone on main" in text
    assert "#2 has moved since it was delivered" in text


def test_scan_finds_what_one_branch_removes_and_another_still_has(project):
    weak = "    return hashlib.md5(password)\n"
    project.commit({"auth.py": f"def old_hash(password):\n{weak}\n\ndef moved_away():\n    pass\n"})
    removing = {"auth.py": "def new_hash(password):\n    pass\n", "util.py": "def moved_away():\n    pass\n"}
    using = {"admin.py": f"old_hash(moved_away())\nmy_old_hash()\n{weak}", "tests/test_a.py": "old_hash\n"}
    deliver(project, {"1": removing, "2": using})
    assert project.json("merge")[0] == 0
    code, document = project.json("merge", "--scan")
    assert (code, document["verdict"]) == (1, "needs_review")
    assert document["leftovers"] == [
        {"issue": "1", "kind": "name", "removed": "old_hash", "places": ["admin.py:1"]},
        {"issue": "1", "kind": "line", "removed": weak.strip(), "places": ["admin.py:3"]},
    ]


def test_what_cannot_be_checked_is_refused_with_the_reason(project):
    def refusal(*args):
        done = project.earnest("merge", *args)
        assert (done.returncode, done.stdout) == (2, "")
        return done.stderr

    assert "No delivered issue" in refusal()
    assert "has not run 7" in refusal(7)
    project.git("branch", "develop")
    entry = deliver(project, {"1": {"a.txt": ""}})["1"]
    deliver(project, {"2": {"b.txt": ""}}, "--base", "develop")
    project.run("--phases", "spec", issue=project.issue("3.md"))
    assert "#3 is not delivered: it is planned" in refusal(1, 3)
    assert all("is not one issue" in refusal(several) for several in ("1,2", "#1 #2", "1-3"))
    assert "different branches: develop, main" in refusal()
    assert project.json("merge", "--base", "develop")[1]["order"] == ["2"]
    assert "Leave out --post" in refusal(1, "--post")
    check_with(project, "true", workspace={"setup": "false"})
    assert "Setup fails on main itself" in refusal(1)
    project.git("update-ref", "-d", f"refs/heads/{entry['branch']}")
    assert "is gone from this repository" in refusal(1)
