import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from earnest.evidence.rule.check_outcome import CaseResult, CheckOutcome
from earnest.evidence.rule.inputs import CheckFacts, TestDiff
from earnest.evidence.rule.test_ids import with_rows_followed
from earnest.evidence.rule.verdict import judge

STATUSES = {"p": "passed", "f": "failed", "s": "skipped"}


def run(letters, exit_code=None, **more):
    """A letter for each test of t.py: passed, failed, skipped, or `-` for absent. `!`: t.py does not load."""
    tests = {"other.py::steady": CaseResult("passed", "other.py")}
    for n, letter in enumerate(letters):
        if letter in STATUSES:
            tests[f"t.py::{n}"] = CaseResult(STATUSES[letter], "t.py", "assertion" if letter == "f" else None)
    broken = {"t.py": "ImportError"} if "!" in letters else {}
    code = int("f" in letters or "!" in letters) if exit_code is None else exit_code
    return CheckOutcome(code, runner="pytest", tests=tests, broken=broken, **more)


def evidence(base, head, old_tests=None, new_tests=None, command="pytest", **more):
    base, head, old_tests, new_tests = (
        run(s) if isinstance(s, str) else s for s in (base, head, old_tests, new_tests)
    )
    facts = CheckFacts("tests", command, head, base, old_tests, new_tests, **more)
    return judge("b", "h", [with_rows_followed(facts)], [], [])


@pytest.mark.parametrize(
    ("trees", "verdict", "kinds"),
    [
        (("p", "p"), "passed", []),
        (("p", "f"), "failed", ["test_failing"]),
        (("s", "f"), "failed", ["test_failing"]),
        (("p", "!"), "failed", ["test_failing"]),
        (("f", "f"), "passed", ["already_failing"]),
        (("!", "!"), "passed", ["already_failing"]),
        (("f", "p"), "confirmed", []),
        (("!", "p"), "confirmed", []),
        (("p", "s"), "needs_review", ["test_changed", "tests_skipped"]),
        (("p", "p", "f", "p"), "needs_review", ["test_changed"]),
        (("p", "p", "!", "p"), "needs_review", ["test_changed"]),
        (("p", "-", "f"), "needs_review", ["test_changed"]),
        (("p", "-", "p"), "passed", ["test_removed"]),
        (("f", "-", "f"), "needs_review", ["test_changed"]),
        (("f", "p", "f", "p"), "needs_review", ["test_changed"]),
        (("f", "-", "p"), "passed", []),
        (("!", "-", "!"), "needs_review", ["test_changed"]),
        (("!", "p-", "pf"), "needs_review", ["test_changed"]),
        (("-", "p", None, "f"), "confirmed", []),
        (("-", "p", None, "p"), "passed", []),
        (("-", "p", None, "s"), "passed", []),
        (("p", "p", "p", "!"), "passed", []),
        (("p", run("p", exit_code=1)), "failed", ["check_failing"]),
        (("f", run("p", exit_code=1)), "failed", ["check_failing"]),
        ((run("p", exit_code=1), run("p", exit_code=1)), "needs_review", ["already_red"]),
        (("p", "p", run("p", exit_code=1)), "needs_review", ["test_changed"]),
        ((run("p", exit_code=1), "p", run("p", exit_code=1)), "passed", ["unchecked"]),
        (("p", "p", run("-", trouble="Timed out.")), "needs_review", ["incomplete"]),
        (("-", "p", None, run("-", trouble="Timed out.")), "passed", ["unchecked"]),
        (("p", CheckOutcome(0)), "failed", ["no_passing_test", "unchecked"]),
        ((CheckOutcome(0), CheckOutcome(0), CheckOutcome(1)), "needs_review", ["test_changed", "unchecked"]),
        ((CheckOutcome(0), CheckOutcome(0), CheckOutcome(0), CheckOutcome(1)), "confirmed", ["unchecked"]),
    ],
)
def test_the_runs_of_the_four_trees_decide(trees, verdict, kinds):
    result = evidence(*trees)
    assert (result.verdict, [finding.kind for finding in result.findings]) == (verdict, kinds)


def test_a_file_that_did_not_load_counts_for_its_new_tests_only():
    assert evidence("p-", "pp", "p-", "!").failed_before == {"t.py::1": "build"}


def test_a_failing_test_that_is_rewritten_and_still_fails_needs_review():
    assert (
        evidence("f", "f", "f", "f", test_diff=lambda *_: TestDiff("a", "b", True)).verdict == "needs_review"
    )


@pytest.mark.parametrize(
    "output",
    [
        "FAIL Required test coverage of 90% not reached. Total coverage: 80.00%",
        "Coverage failure: total of 80 is less than fail-under=90",
        'Jest: "global" coverage threshold for lines (90%) not met: 80%',
        "ERROR: Coverage for lines (80%) does not meet global threshold (90%)",
    ],
)
def test_the_old_tests_need_not_cover_the_new_code(output):
    old_tests = run("p", exit_code=1, output=output)
    assert evidence("p", "p", old_tests, command="run && report").verdict == "passed"


def test_a_threshold_that_is_met_excuses_no_later_step():
    output = "pytest --cov-fail-under=90\nRequired test coverage of 90% reached.\nsh e2e"
    assert evidence("p", "p", run("p", exit_code=1, output=output)).verdict == "needs_review"


@pytest.mark.parametrize("command", ["pytest && sh e2e", "make test", "npm test"])
def test_a_failing_test_is_said_to_hide_later_steps(command):
    assert evidence("f", "f", command=command).of_kind("unchecked")


@pytest.mark.parametrize(
    ("error", "verdict"),
    [
        ("ModuleNotFoundError: No module named 'freezegun'", "passed"),
        ("Cannot find module 'supertest' from 't.js'", "passed"),
        ("no required module provides package a.org/testify/assert; to add it:", "passed"),
        ("error[E0432]: unresolved import `pretty_assertions`", "passed"),
        ("ModuleNotFoundError: No module named 'shop.tax'", "confirmed"),
        ("Cannot find module '@/tax' from 't.js'", "confirmed"),
        ("Cannot find module '..' from 't.js'", "confirmed"),
        ("error[E0432]: unresolved import `crate::rate`", "confirmed"),
    ],
)
def test_a_test_that_only_lacked_a_dependency_confirms_nothing(error, verdict):
    new_tests = CheckOutcome(1, runner="pytest", broken={"t.py": error})
    result = evidence("-", "p", None, new_tests, changed_source={"src/tax.py", "uv.lock"})
    assert (result.verdict, len(result.findings)) == (verdict, verdict == "passed")


def test_the_old_rows_of_a_go_table_that_did_not_compile_are_not_fixed():
    def go(*names):
        tests = {f"a/a_test.go::{name}": CaseResult("passed", "a/a_test.go") for name in names}
        return CheckOutcome(0, runner="go", tests=tests)

    base, head, broken = go("T", "T/old"), go("T", "T/old", "T/new"), CheckOutcome(1, "go", broken={"a": ""})
    result = evidence(base, head, base, broken, test_diff=lambda *_: TestDiff("a", "b", True))
    assert result.fixed_tests == ("a/a_test.go::T", "a/a_test.go::T/new")


def test_a_file_that_a_mixed_tree_left_out_is_judged_by_the_head():
    assert evidence("p", "p", run("-", files=("other.py",))).verdict == "passed"


def table(rows):
    """A letter for each row's parameters, in capitals if the row fails."""
    tests = {
        f"t.py::t[row{n}]": CaseResult("failed" if row.isupper() else "passed", "t.py", row=row.lower())
        for n, row in enumerate(rows)
    }
    return CheckOutcome(int(not rows.islower()), runner="pytest", tests=tests)


@pytest.mark.parametrize(
    ("trees", "verdict"),
    [
        (("Ab", "cAb", "Ab", "cAb"), "passed"),
        (("Ab", "CAb"), "failed"),
        (("Ab", "Bc"), "failed"),
        (("ab", "b", "Ab", "b"), "needs_review"),
        (("ab", "b", "ab", "b"), "passed"),
        (("ab", "zxy", "xy", "cab"), "passed"),  # The source gave each row another field.
    ],
)
def test_a_row_is_followed_when_its_id_shifts(trees, verdict):
    assert evidence(*map(table, trees)).verdict == verdict


@pytest.mark.parametrize(
    "names",
    [
        [f"{n}789a8ad-e7f1-4832-9472-c138d22807d9" for n in "abcd"],
        [f"2031-05-04T10:00:0{n}.5Z" for n in range(4)],
        [f"193000000{n}.25" for n in range(4)],
    ],
)
def test_a_test_named_by_chance_or_by_the_clock_is_followed(names):
    def named(*names, status="passed"):
        tests = {f"t.py::t[{name}]": CaseResult(status, "t.py") for name in names}
        return CheckOutcome(0, runner="pytest", tests=tests)

    base, head = named(*names[:2]), named(*names[2:])
    assert evidence(base, head).findings == ()
    assert evidence(base, named(names[2])).verdict == "needs_review"
    assert evidence(base, head, named(*names[2:], status="failed")).verdict == "needs_review"


def test_a_linter_that_turns_green_confirms_nothing():
    checks = [
        CheckFacts("tests", "pytest", run("p"), run("p")),
        CheckFacts("lint", "ruff", CheckOutcome(0), CheckOutcome(1)),
    ]
    assert judge("b", "h", checks, [], []).verdict == "passed"


@pytest.mark.parametrize(
    ("file", "doctest", "noted"),
    [("a.py", True, True), ("checks/a.py", False, True), ("a.rs", True, True), ("a.rs", False, False)],
)
def test_tests_in_changed_source_are_said_to_have_no_old_form(file, doctest, noted):
    seen = CheckOutcome(0, runner="pytest", tests={f"{file}::a": CaseResult("passed", file, doctest=doctest)})
    notes = evidence(seen, seen, changed_source={file}).of_kind("unchecked")
    assert [note.subject for note in notes] == [file] * noted


def test_the_record_stays_small_and_counts_what_it_leaves_out():
    result = evidence(
        "p" * 5000, "p" * 5000, "f" * 5000, "f" * 5000, test_diff=lambda *_: TestDiff("a" * 9999, "b" * 9999)
    )
    assert len(msgspec.json.encode(result)) < 150_000
    assert len(result.findings) + result.omitted["test_changed"] == 5000
    assert len(result.fixed_tests) + result.omitted["fixed_tests"] == 5000


letters = st.text("pfs-", min_size=3, max_size=3) | st.just("!")


@given(letters, letters, letters, letters)
def test_a_good_verdict_means_that_every_passing_test_held_in_its_old_form(base, head, old_tests, new_tests):
    if evidence(base, head, old_tests, new_tests).verdict in ("passed", "confirmed"):
        assert all(old_tests[n : n + 1] == "p" for n, letter in enumerate(base) if letter == "p")
        assert all(base[n : n + 1] == "f" for n, letter in enumerate(head) if letter == "f")
