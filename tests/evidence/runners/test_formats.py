import pytest

from tests.evidence.runners.programs import endings, node, use, whole

JUNIT = """<testsuites><testsuite name="Shop">
  <testcase classname="shop.CartTest" name="adds"/>
  <testcase classname="shop.CartTest" name="wrong"><failure message="expected 2"/></testcase>
  <testcase name="throws"><error>NullPointerException</error></testcase>
  <testcase name="later" file="cart.rb"><skipped/></testcase>
</testsuite></testsuites>"""


def test_any_other_command_is_judged_by_its_exit_status(tree):
    outcome = tree.run("echo ok 1 thing left; exit 4")

    assert (outcome.runner, outcome.exit_code, whole(outcome), outcome.explained) == (None, 4, True, False)
    assert outcome.output.strip() == "ok 1 thing left"


@pytest.mark.parametrize(
    ("command", "missing"),
    [
        ("no-such-runner --all", "no-such-runner"),
        ("python -m nose9", "nose9"),
        ("echo 'page: not found'; false", None),
    ],
)
def test_a_missing_runner_is_named(tree, command, missing):
    trouble = tree.run(command).trouble
    assert f"needs {missing}, which is missing" in trouble if missing else not trouble


def test_a_named_runner_that_reports_nothing_is_not_complete(tree):
    outcome = tree.run("true", runner="pytest")

    assert outcome.runner == "pytest" and "pytest reported nothing" in outcome.trouble


def test_the_exit_runner_reads_no_results(tree):
    assert tree.run("echo 1..1; echo ok 1", runner="exit").runner is None


def test_a_version_manager_that_searches_the_path_does_not_loop(tree, monkeypatch):
    manager = '#!/bin/sh\nexec "$(PATH=$(echo "$PATH" | sed "s|${0%/*}:||") command -v node)" "$@"\n'
    tree.write({"manager/node": manager, "real/node": "#!/bin/sh\necho real $*\n"})
    for folder in ("real", "manager"):
        (tree.path / folder / "node").chmod(0o755)
    use(monkeypatch, lambda: [tree.path / "manager", tree.path / "real"])

    assert tree.run("node build.js", timeout=60).output.strip() == "real build.js"


def test_junit_xml_is_read(tree):
    outcome = tree.write({"made.txt": JUNIT, "cart.rb": ""}).run("cp made.txt out.xml", junit="*.xml")

    assert endings(outcome) == {
        "shop.CartTest::adds": "passed",
        "shop.CartTest::wrong": "assertion",
        "Shop::throws": "exception",
        "cart.rb::Shop::later": "skipped",
    }
    assert (outcome.runner, whole(outcome)) == ("junit", True)


def test_a_truncated_junit_report_keeps_its_start_and_is_not_complete(tree):
    outcome = tree.write({"made.txt": JUNIT}).run("head -2 made.txt > out.xml", junit="out.xml")

    assert (endings(outcome), whole(outcome)) == ({"shop.CartTest::adds": "passed"}, False)
    assert "out.xml is truncated" in outcome.trouble


def test_a_committed_junit_report_is_not_a_result(tree):
    outcome = tree.write({"out.xml": JUNIT}).run("true", junit="out.xml")

    assert not outcome.tests and "the check wrote no report that matches out.xml" in outcome.trouble


def test_tap_subtests_directives_and_diagnostics_are_read(tree):
    tap = """
        TAP version 14
        # Subtest: cart
            ok 1 - adds
            not ok 2 - wrong
              ---
              ok: 3
              ...
            1..2
        not ok 1 - cart # time=3ms
        ok 2 - later # SKIP no database
        not ok 3 - planned # TODO
        ok 4
        1..4
    """

    outcome = tree.write({"tap": tap}).run("cat tap")

    assert endings(outcome) == {
        "cart > adds": "passed",
        "cart > wrong": "assertion",
        "cart": "assertion",
        "later": "skipped",
        "planned": "skipped",
        "test 4": "passed",
    }
    assert outcome.tests["cart > wrong"].message == "ok: 3"
    assert (outcome.runner, whole(outcome)) == ("tap", True)


@pytest.mark.parametrize(
    "tap", ["1..2\nok 1\n", "TAP version 13\nok 1\n", "1..1\nok 1\nBail out! no database\n"]
)
def test_tap_that_misses_its_plan_is_not_complete(tree, tap):
    outcome = tree.write({"tap": tap}).run("cat tap")

    assert (endings(outcome), whole(outcome)) == ({"test 1": "passed"}, False)


def test_secrets_in_failures_are_redacted(tree):
    token = "ghp_" + "a1B2" * 9
    report = f'<testcase name="logs in"><failure message="sent {token}"/></testcase>'

    outcome = tree.write({"made.txt": report}).run("cp made.txt out.xml", junit="out.xml")

    assert outcome.tests["logs in"].message == "sent [redacted]"


@pytest.mark.programs
def test_a_tape_test_is_one_result_however_many_assertions_it_makes(tree):
    tests = """
        const test = require("tape");
        test("adds", (t) => { t.equal(1, 1); t.equal(2, 2); t.end(); });
        test("wrong", (t) => { t.equal(1, 2); t.equal(2, 2); t.end(); });
    """

    outcome = tree.using(node, {"test.js": tests}).run("tape test.js")

    assert (endings(outcome), whole(outcome)) == ({"adds": "passed", "wrong": "assertion"}, True)
