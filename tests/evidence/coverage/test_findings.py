"""What `verify` makes of coverage: findings, strength and `require`."""

import json
import os

import pytest

from earnest.config.schema import Check
from earnest.core.evidence import Observation, Strength
from earnest.evidence.rule.requirement import as_required
from tests.evidence.runners import programs
from tests.support import tools
from tests.support.verifying import FILES, FIXED, NEW_TEST, PYTEST, found, verify

CLAMPED = """\
def total(prices, discount=0):
    if discount > sum(prices):
        print(
            "free",
        )
        return 0
    return sum(prices) - discount
"""
LCOV = "TN:\nSF:shop.rb\nDA:1,1\nDA:3,0\nend_of_record\n"
COBERTURA = """<?xml version="1.0"?>
<coverage><sources><source>/app</source></sources><packages><package><classes><class filename="shop.rb">
<lines><line number="1" hits="1"/><line number="3" hits="0"/></lines>
</class></classes></package></packages></coverage>"""


@pytest.fixture
def clamped(at_home):
    at_home.commit(FILES)
    at_home.commit({"shop.py": CLAMPED, "tests/test_discount.py": NEW_TEST})
    return at_home


@pytest.mark.parametrize("sandbox", ["off", "required"])
def test_a_stretch_that_no_test_runs_is_one_note(clamped, monkeypatch, sandbox):
    if sandbox == "required":
        monkeypatch.setenv("PATH", f"{tools.bubblewrap()}:{os.environ['PATH']}")
    evidence = verify(clamped, PYTEST, mutation_budget=0, sandbox=sandbox)
    [note] = evidence.of_kind("not_executed")
    assert (note.subject, note.detail) == ("shop.py:3", "No test runs lines 3 to 6.")
    assert (evidence.verdict, evidence.strength) == ("confirmed", Strength(5, 2))


def test_the_flag_raises_the_note_and_is_in_the_command_that_reproduces(clamped):
    flags = ("--require", "executed", "--mutation-budget", "0")
    done = clamped.earnest("verify", "--base", "HEAD~1", "--check", PYTEST, "--json", *flags)
    evidence = json.loads(done.stdout)
    assert (done.returncode, evidence["verdict"], evidence["strength"]["executed_lines"]) == (
        1,
        "needs_review",
        2,
    )
    assert " ".join(flags) in evidence["reproduce"]


def test_a_changes_run_serves_as_the_next_base_and_a_bases_run_is_repeated_for_coverage(clamped):
    runs = clamped.root / "runs"
    check = f"git rev-parse HEAD >> {runs}; {PYTEST}"
    middle = clamped.git("rev-parse", "HEAD")
    clamped.commit({"shop.py": FIXED})
    verify(clamped, check, mutation_budget=0)
    assert verify(clamped, check, base="HEAD~2", head=middle, mutation_budget=0).strength == Strength(5, 2)
    clamped.commit({"shop.py": FIXED + "X = 1\n"})
    runs.unlink()
    verify(clamped, check, base=middle, mutation_budget=0)
    assert middle not in runs.read_text()


def test_a_test_that_the_instrument_disturbs_is_judged_without_it(at_home):
    test = "import shop\n\n\ndef test_names():\n    assert shop.total.__code__.co_names == ('sum',)\n"
    at_home.commit({**FILES, "tests/test_names.py": test})
    at_home.commit({"shop.py": FIXED})
    evidence = verify(at_home, PYTEST)
    assert (evidence.verdict, evidence.strength, found(evidence)) == (
        "passed",
        None,
        {("unchecked", "shop.py")},
    )


@pytest.mark.parametrize(
    ("report", "problem"),
    [
        (LCOV, ""),
        ("\ufeff" + LCOV.replace("\n", "\r\n"), ""),
        (COBERTURA, ""),
        (LCOV[:-8], "cut short"),
        (COBERTURA[:-8], "cannot be read"),
        (None, "wrote no coverage report"),
    ],
    ids=["lcov", "windows", "cobertura", "short lcov", "short xml", "stale"],
)
def test_any_check_may_bring_its_own_report(at_home, report, problem):
    at_home.commit({"sample": report or "", "report": LCOV})
    at_home.commit({"shop.rb": "def total\n  # Nothing.\n  0\nend\n"})
    evidence = verify(at_home, Check("rspec", "cp sample report" if report else "true", coverage="report"))
    if problem:
        assert evidence.strength is None and any(problem in note.detail for note in evidence.findings)
    else:
        assert ("not_executed", "shop.rb:3") in found(evidence) and evidence.strength.changed_lines == 2


def test_what_nothing_measures_is_said_and_is_never_unexecuted(clamped):
    evidence = verify(clamped, "true")
    assert evidence.strength is None and ("unchecked", "shop.py") in found(evidence)
    assert not evidence.of_kind("not_executed")


@pytest.mark.parametrize(
    ("require", "strength", "raised"),
    [
        ("none", None, []),
        ("executed", Strength(1, 1), ["not_executed", "test_not_run"]),
        ("noticed", Strength(1, 1), ["not_executed", "test_not_run", "unnoticed"]),
        ("executed", None, ["not_executed", "test_not_run", "unchecked"]),
        ("executed", Strength(1, 1, complete=False), ["not_executed", "test_not_run", "unchecked"]),
    ],
)
def test_what_each_requirement_raises(require, strength, raised):
    notes = [
        Observation(kind, "note", "x")
        for kind in ("not_executed", "test_not_run", "unnoticed", "suppression")
    ]
    assert [one.kind for one in as_required(notes, strength, require) if one.severity == "review"] == raised


def test_a_new_script_that_nothing_loads_is_not_executed_and_the_rest_are_named(at_home, monkeypatch):
    programs.use(monkeypatch, programs.node)
    # Enough files that the test is checked out at a later tick of the clock than the first of them.
    filler = {f"data/{n}.txt": str(n) for n in range(150)}
    at_home.commit({**filler, "test/a.test.js": "require('node:test')('a', () => {});"})
    unmeasurable = {"rates.js": "// @generated\nconsole.log(2);\n", "bin/tax": "#!/bin/sh\necho 3\n"}
    at_home.commit({"tax.js": "console.log(1);\n", **unmeasurable})
    expected = {("unchecked", "rates.js"), ("unchecked", "bin/tax"), ("not_executed", "tax.js:1")}
    assert found(verify(at_home, "node --test")) == expected
