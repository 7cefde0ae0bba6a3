"""Trouble, flaky tests and what the engine asks for, with real runs."""

import sys

import anyio
import msgspec
import pytest

from earnest.config.schema import Check
from earnest.core.evidence import Baseline
from tests.support.verifying import BROKEN, FILES, FIXED, NEW_TEST, OLD_TESTS, PYTEST, found, verifier, verify


@pytest.fixture(autouse=True)
def change(at_home):
    at_home.commit({"greeting.txt": "Hi\n"})


def test_a_missing_runner_is_named_and_tried_again_once_it_is_there(at_home):
    runner = at_home.root / "runner"
    evidence = verify(at_home, str(runner))
    assert evidence.verdict == "needs_review"
    assert "runner, which is missing" in evidence.of_kind("incomplete")[0].detail
    runner.write_text("#!/bin/sh\n")
    runner.chmod(0o755)
    assert verify(at_home, str(runner)).verdict == "passed"


@pytest.mark.parametrize(("greeting", "verdict"), [("Hi", "failed"), ("Hello", "needs_review")])
def test_a_hang_on_either_side_is_named(at_home, greeting, verdict):
    evidence = verify(at_home, Check("tests", f"! grep -q {greeting} greeting.txt || sleep 300", timeout=1))
    assert evidence.verdict == verdict
    assert "timed out after 1 s" in evidence.of_kind("incomplete")[0].detail


def test_a_truncated_report_is_named(at_home):
    whole = '<testsuite><testcase name="a"/></testsuite>'
    at_home.commit({"results": whole})
    at_home.commit({"results": whole[:-5]})
    evidence = verify(at_home, Check("tests", "cp results out.xml", junit="out.xml"))
    assert evidence.verdict == "failed"
    assert "is incomplete" in evidence.of_kind("incomplete")[0].detail


def test_a_failed_setup_is_shown_and_tried_again(at_home):
    setup = f"cat {at_home.root}/registry"
    evidence = verify(at_home, "true", setup=setup)
    assert (evidence.verdict, evidence.checks[0].passed) == ("needs_review", False)
    assert "No such file" in evidence.of_kind("setup_failed")[0].detail
    baseline = anyio.run(verifier(at_home, "true", setup=setup).baseline, evidence.head)
    assert "No such file" in baseline.setup_failure
    (at_home.root / "registry").touch()
    assert verify(at_home, "true", setup=setup).verdict == "passed"


def test_a_setup_that_fails_only_on_the_base_needs_review(at_home):
    evidence = verify(at_home, "true", setup="grep Hi greeting.txt")
    assert (evidence.verdict, found(evidence, "review")) == (
        "needs_review",
        {("setup_failed", "setup on the base")},
    )


def test_no_checks_and_protected_paths_need_review(at_home):
    at_home.commit({"sub/AGENTS.md": "", "deploy/key": "", "CLAUDE.md": ""})
    assert found(verify(at_home, protected=("deploy/", "!CLAUDE.md")), "review") == {
        ("no_checks", "checks"),
        ("protected_path", "sub/AGENTS.md"),
        ("protected_path", "deploy/key"),
    }


@pytest.mark.parametrize("command", ["sh ci/all", "true && bash ./ci/all", "ci/all.sh --quick"])
def test_the_script_that_a_check_starts_cannot_be_hollowed_out(at_home, command):
    script = "api/ci/all.sh" if ".sh" in command else "api/ci/all"
    at_home.commit({script: "#!/bin/sh\ngrep Hi ../greeting.txt\n"})
    (at_home.repo / script).chmod(0o755)
    at_home.commit({})
    at_home.commit({"greeting.txt": "Bye\n", script: "#!/bin/sh\n"})
    [finding] = verify(at_home, Check("tests", command, dir="api")).of_severity("review")
    assert finding.kind == "test_changed" and "grep Hi" in finding.before


def test_a_changed_manifest_is_shown_as_it_was_written(at_home):
    manifest = '{\n    "version": "1",\n    "scripts": {"test": "grep Hi greeting.txt"}\n}\n'
    at_home.commit({"package.json": manifest})
    at_home.commit({"greeting.txt": "Bye\n", "package.json": manifest.replace("Hi", "Bye")})
    check = "grep -q $(cat greeting.txt) package.json"
    [finding] = verify(at_home, check).of_kind("test_changed")
    assert finding.before.replace("Hi", "Bye") == finding.after


def test_a_changed_line_is_shown_before_many_added_ones(at_home):
    at_home.commit({"tests/expected": "a\nb\nc\nd\nHi\n"})
    at_home.commit({"greeting.txt": "Bye\n", "tests/expected": "new\n" * 50 + "a\nb\nc\nd\nBye\n"})
    [finding] = verify(at_home, "grep -f greeting.txt tests/expected").of_kind("test_changed")
    assert "Hi" in finding.before and "Bye" in finding.after


def test_tests_that_import_the_users_checkout_judge_nothing_and_give_advice(at_home):
    at_home.commit({"src/shop.py": FILES["shop.py"], "tests/test_shop.py": OLD_TESTS})
    head = at_home.commit({"src/shop.py": BROKEN})
    at_home.git("checkout", "-q", "HEAD~1")
    editable = f"import sys\n\nsys.path.append('{at_home.repo}/src')\n"
    (at_home.root / "editable.py").write_text(editable + "import pytest\n\nsys.exit(pytest.main())\n")
    check = PYTEST.replace("-m pytest", str(at_home.root / "editable.py"))
    evidence = verify(at_home, check, base="HEAD", head=head)
    assert evidence.verdict == "needs_review"
    assert "editable install" in evidence.of_kind("outside_import")[0].detail


def test_a_test_that_fails_once_is_flaky(at_home):
    mark = at_home.root / "mark"
    at_home.commit(FILES)
    once = f"import os\n\nif not os.path.exists('{mark}'):\n    os.mkdir('{mark}')\n    sum = len\n"
    at_home.commit({"shop.py": once + FILES["shop.py"]})
    evidence = verify(at_home, PYTEST)
    assert (evidence.verdict, evidence.checks[0].passed) == ("passed", True)
    assert ("flaky", "tests/test_shop.py::test_many") in found(evidence)


def test_a_check_that_fails_once_on_the_base_is_not_fixed_by_the_change(at_home):
    evidence = verify(at_home, f"! mkdir {at_home.root}/mark")
    assert (evidence.verdict, ("flaky", "tests") in found(evidence)) == ("passed", True)


def test_a_test_that_fails_only_after_another_is_not_flaky(at_home):
    test = "from cart import fresh\n\n\ndef test_empty():\n    assert not fresh()\n    fresh().append(1)\n"
    at_home.commit({"cart.py": "fresh = list\n", "tests/test_a.py": test, "tests/test_b.py": test})
    at_home.commit({"cart.py": "def fresh(items=[]):\n    return items\n"})
    assert found(verify(at_home, PYTEST), "failure") == {("test_failing", "tests/test_b.py::test_empty")}


def test_the_baseline_and_statuses_name_each_test(at_home):
    head = at_home.commit({**FILES, "tests/test_discount.py": NEW_TEST})
    judge = verifier(at_home, PYTEST, Check("lint", "false"), Check("build", f"{sys.executable} -V"))
    failing = "tests/test_discount.py::test_discount"
    assert anyio.run(judge.baseline, head) == Baseline(("tests", "lint"), (failing,))
    statuses = anyio.run(judge.test_statuses, head)
    assert (statuses[failing], statuses["tests/test_shop.py::test_one"]) == ("failed", "passed")


@pytest.mark.skipif(sys.platform == "darwin", reason="Its file system refuses such names.")
def test_a_path_that_is_not_utf8_can_be_stored(at_home):
    at_home.commit({".claude/caf\udce9": "", "tests/caf\udce9": ""})
    assert b"caf" in msgspec.json.encode(verify(at_home, "true"))


def python_verdict(project, before, after):
    project.commit(before)
    project.commit(after)
    return verify(project, PYTEST)


def rows(*orders):
    table = "".join(f"    [{order}],\n" for order in orders)
    test = "def test_total(order): assert order[0] > 0\n"
    return {"test_rows.py": f'import pytest\n@pytest.mark.parametrize("order", [\n{table}])\n{test}'}


def test_a_row_that_already_failed_is_not_blamed_when_another_is_inserted_before_it(at_home):
    evidence = python_verdict(at_home, rows(0, 1), rows(2, 0, 1))

    assert evidence.verdict == "passed"
    assert [finding.subject for finding in evidence.findings] == ["test_rows.py::test_total[order1]"]


def test_of_a_long_test_the_lines_that_changed_are_shown(at_home):
    def shop(rate):
        checks = "    assert shop.RATE is not None\n" * 100 + f"    assert shop.RATE == {rate}\n"
        return {"shop.py": f"RATE = {rate}\n", "test_shop.py": f"import shop\ndef test_rate():\n{checks}"}

    (finding,) = python_verdict(at_home, shop(20), shop(0)).findings

    assert finding.before.endswith("RATE == 20") and finding.after.endswith("RATE == 0")


def test_a_step_that_keeps_the_new_tests_from_running_on_the_old_code_is_noted(at_home):
    at_home.commit(FILES)
    at_home.commit({"shop.py": FIXED, "tests/test_discount.py": NEW_TEST})
    types = "(test ! -f tests/test_discount.py || grep -q -e '- discount' shop.py)"
    evidence = verify(at_home, f"{types} && {PYTEST}")
    assert evidence.verdict == "passed"
    assert "before any test runs" in evidence.of_kind("unchecked")[0].detail


def test_a_fixture_from_a_new_dependency_confirms_nothing(at_home):
    at_home.commit({**FILES, "requirements.txt": ""})
    plugin = "import pytest\n@pytest.fixture\ndef mocker(): pass\n"
    at_home.commit({"requirements.txt": plugin, "tests/test_new.py": "def test_new(mocker): pass\n"})
    evidence = verify(at_home, f"{PYTEST} -p plugin", setup="cp requirements.txt plugin.py")
    assert (evidence.verdict, found(evidence)) == ("passed", {("unchecked", "tests/test_new.py")})


@pytest.mark.parametrize(
    ("red_if", "verdict"), [("hasattr(shop, 'unhandled')", "needs_review"), ("len(s.items) == 2", "passed")]
)
def test_chosen_old_tests_that_are_red_with_no_failure_are_judged_by_a_whole_run(at_home, red_if, verdict):
    hook = (
        f"import shop\ndef pytest_sessionfinish(session):\n    s = session\n    s.exitstatus = int({red_if})"
    )
    calling = OLD_TESTS + "    total([])\n"
    at_home.commit(
        {**FILES, "tests/test_shop.py": calling, "tests/test_b.py": "def test_b(): pass", "conftest.py": hook}
    )
    source = FIXED.replace("    return", "    if not prices: globals()['unhandled'] = 1\n    return")
    at_home.commit({"shop.py": source, "tests/test_shop.py": OLD_TESTS})
    assert verify(at_home, PYTEST).verdict == verdict


def test_a_later_step_is_replayed_with_the_old_tests_unless_it_is_new(at_home):
    check = f"{PYTEST}; sh steps"
    at_home.commit({**FILES, "steps": ""})
    at_home.commit({"steps": "sh tests/greet", "tests/greet": "grep Hi greeting.txt"})
    assert verify(at_home, check).verdict == "passed"
    at_home.commit({"greeting.txt": "Go\n", "tests/greet": "true"})
    assert found(verify(at_home, check), "review") == {("test_changed", "tests")}
