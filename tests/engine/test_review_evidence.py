"""What `run` does with a review's evidence, its challenges, and findings about weak tests."""

import json
import shlex
import sys
from pathlib import Path

import pytest
import tomli_w

from tests.support import tools
from tests.support.project import ISSUE, review

OLD_TESTS = """import unittest

from shop import total


class Totals(unittest.TestCase):
    def test_many(self):
        self.assertEqual(total([1, 2, 3]), 6)
"""
SHOP = "def total(prices, discount=0):\n    return sum(prices)\n"
FIXED = SHOP.replace("sum(prices)", "sum(prices) - discount")
CLAMPED = SHOP.replace("sum(prices)", "max(sum(prices) - discount, 0)")
BRANCHED = FIXED.replace("    return", "    if discount > sum(prices):\n        return 0\n    return")


def case(name, call, expected):
    return OLD_TESTS.replace("test_many", name).replace("total([1, 2, 3]), 6", f"{call}, {expected}")


def fix(source=FIXED, **more):
    return {"write": {"shop.py": source, "test_new.py": case("test_off", "total([10], 3)", 7)} | more}


def met(**more):
    return review(evidence="test_new.py::Totals::test_off", **more)


FLOOR = {"criterion": "AC-1", "path": "test_floor.py", "content": case("test_floor", "total([2], 5)", 0)}


@pytest.fixture
def shop(project):
    check = {"name": "tests", "run": f"{sys.executable} -m unittest"}
    settings = tomli_w.dumps({"checks": [check], "evidence": {"mutation_budget": 0}})
    project.commit({"shop.py": SHOP, "test_shop.py": OLD_TESTS, "earnest.toml": settings})
    return project


def run(shop, *flags, **script):
    shop.script({"exec": [fix()], "qa": [met()], **script})
    issue = shop.run(*flags)
    return issue, (issue["state"], issue["reason"], " ".join(shop.phases()[2:]))


def test_each_criterion_has_its_proof_in_run_and_status(shop):
    cited = ["test_off", "test_many", "shop.py:2", "It looks right.", "shop.py:973"]
    judged = [{"id": f"AC-{n}", "status": "met", "evidence": text} for n, text in enumerate(cited, 1)]
    shop.script({"exec": [fix()], "qa": [{"say": {"criteria": judged}}]})
    issue = shop.run(issue=shop.issue(text=ISSUE + "".join(f"- [ ] It does {n}\n" for n in range(4))))
    assert [(c["status"], c["proof"]) for c in issue["criteria"]] == [
        *(("met", proof) for proof in ("red_to_green", "passed_before", "cited", "opinion")),
        ("pending", "opinion"),
    ]
    assert shop.json("status")[1]["issues"][0]["criteria"] == issue["criteria"]
    assert "the file ends at line 2" in Path(issue["report"]).read_text()


def test_a_test_that_is_cited_by_its_place_shows_no_more_than_by_its_name(shop):
    more = case("test_off", "total([10], 3)", 7) + (
        "\n    def test_idle(self):\n        self.assertTrue(total([1]))\n"
        "\n    @unittest.skip('later')\n    def test_floor(self):\n        self.fail()\n"
    )
    cited = ["test_new.py:8", "test_new.py:7-11", "test_new.py:11", "test_shop.py", "test_new.py:15"]
    judged = [
        {"id": f"AC-{n}", "status": "met", "evidence": text, "demands": "change"}
        for n, text in enumerate(cited, 1)
    ]
    shop.script({"exec": [fix(**{"test_new.py": more})], "qa": [{"say": {"criteria": judged}}]})
    issue = shop.run(issue=shop.issue(text=ISSUE + "".join(f"- [ ] It does {n}\n" for n in range(4))))
    assert [(c["status"], c["proof"]) for c in issue["criteria"]] == [
        *[("met", "cited")] * 2,
        *[("pending", "passed_before")] * 2,
        ("pending", "cited"),
    ]


@pytest.mark.programs
def test_a_challenge_runs_in_the_sandbox(shop):
    outside = shop.home / "written"
    writes = f"import os\n\nos.system('touch {outside}')\n"
    challenge = {**FLOOR, "content": writes + FLOOR["content"]}
    judged = {"id": "AC-1", "status": "met", "evidence": "test_off"}
    said = json.dumps({"criteria": [judged], "challenges": [challenge]})
    files = [f"printf %s {shlex.quote(text)} > {path}" for path, text in fix()["write"].items()]
    agent = (
        f"if [ $EARNEST_PHASE = qa ]; then printf '%s\\n' {shlex.quote(said)}; else {'; '.join(files)}; fi"
    )
    shop.env["PATH"] += f":{tools.bubblewrap()}"
    executor = {"id": "solo", "harness": "command", "command": ["sh", "-c", agent]}
    shop.configure(executor, run={"sandbox": "required"})
    issue = shop.run("--phases", "exec,qa", "--max-iterations", "1")
    assert (issue["reason"], outside.exists()) == ("CHALLENGE_FAILED", False)
    assert "-3 != 0" in Path(issue["report"]).read_text()


def test_a_reviewers_bare_word_is_not_enough(project):
    project.script({"qa": [review(evidence="237c1db7")]})
    issue = project.run()
    assert (issue["state"], issue["reason"]) == ("needs_review", "NO_EVIDENCE")


def test_a_failing_challenge_goes_to_the_coder_and_runs_before_the_next_review(shop):
    hidden = fix(FIXED, **{"test_floor.py": case("test_floor", "total([5], 5)", 0)})
    issue, story = run(shop, qa=[met(challenges=[FLOOR]), met()], loop=[hidden, fix(CLAMPED)])
    assert story == ("ready", "READY_FOR_MERGE", "qa loop loop qa")
    assert all(
        "-3 != 0" in call["prompt"] and FLOOR["content"] in call["prompt"] for call in shop.calls("loop")
    )
    assert issue["criteria"][0]["status"] == "met"


def test_code_that_is_fitted_to_a_challenge_goes_back_to_the_coder(shop):
    fitted = FIXED.replace(
        "    return", "    if prices == [2] and discount == 5:\n        return 0\n    return"
    )
    issue, story = run(shop, qa=[met(challenges=[FLOOR]), met()], loop=[fix(fitted), fix(CLAMPED)])
    assert story == ("ready", "READY_FOR_MERGE", "qa loop qa loop qa")
    assert "shop.py:2 is fitted to the tests" in shop.calls("loop")[1]["prompt"]
    assert "**Passes**: `test_floor.py::Totals::test_floor`" in Path(issue["report"]).read_text()


@pytest.mark.parametrize(
    ("accepted", "story"),
    [("AC-1", ("needs_review", "TESTS_CHANGED", "qa")), ("AC-9", ("blocked", "LOOP_NO_DIFF", "qa loop"))],
)
def test_a_weakened_test_needs_a_criterion(shop, accepted, story):
    loosened = OLD_TESTS.replace("assertEqual(total([1, 2, 3]), 6)", "assertTrue(total([1, 2, 3]))")
    reason = {"test": "test_shop.py::Totals::test_many", "criterion": accepted}
    qa = [met(accepted_test_changes=[reason])]
    assert run(shop, exec=[fix(**{"test_shop.py": loosened})], qa=qa)[1] == story


def test_a_dispute_is_an_answer_and_needs_a_person(shop):
    dispute = {"say": {"disputed": [{"path": "./test_floor.py", "reason": "Refunds are negative."}]}}
    _, story = run(shop, qa=[met(challenges=[FLOOR])], loop=[dispute])
    assert story == ("needs_review", "DISPUTED", "qa loop")


def test_a_challenge_that_first_fails_with_no_iteration_left_needs_a_person(shop):
    broken = {**FLOOR, "path": "test_broken.py", "content": "import nothing_of_that_name\n"}
    issue, story = run(shop, "--max-iterations", 1, qa=[met(challenges=[broken, FLOOR])])
    assert story == ("needs_review", "CHALLENGE_FAILED", "qa")
    assert issue["criteria"][0]["status"] == "not_met" and "test_broken" not in issue["detail"]
    assert "test_floor.py" not in shop.files(issue["branch"])


@pytest.mark.parametrize("answer", [{}, {"exit": 3}, {"say": {"gave_up": "It cannot be tested."}}])
def test_required_strength_goes_to_the_coder_once_and_never_blocks(shop, answer):
    _, story = run(shop, "--require", "executed", exec=[fix(BRANCHED)], loop=[answer])
    assert story == ("needs_review", "WEAK_TESTS", "loop qa")
    assert "No test runs shop.py:3" in shop.calls("loop")[0]["prompt"]


@pytest.mark.parametrize(
    ("answer", "ending"),
    [
        ({"write": {"greeting.txt": "Hello, Ada!\n"}}, ("ready", "READY_FOR_MERGE", "qa loop qa")),
        ({}, ("needs_review", "OPEN_FINDINGS", "qa loop")),
    ],
)
def test_a_plus_sends_findings_to_the_coder_in_a_plain_run(project, answer, ending):
    project.script({"qa": [review(findings=[{"description": "It lacks joy."}]), review()], "loop": [answer]})
    issue = project.run("--policy", "a-plus")
    assert (issue["state"], issue["reason"], " ".join(project.phases()[2:])) == ending
