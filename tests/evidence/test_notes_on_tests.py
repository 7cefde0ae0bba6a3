"""What `verify` finds by reading the source and the tests beside real runs."""

import anyio

from tests.support.verifying import FIXED, NEW_TEST, PYTEST, SHOP, TEST_MANY, TEST_ONE, verifier, verify

TESTS, NEW = "tests/test_shop.py", "tests/test_discount.py"
IDLE = """

def test_idle():
    assert total([1]) is not None


@pytest.mark.parametrize("discount", [0, 3])
def test_rows(discount):
    assert total([10], discount) == 10 - discount


@pytest.mark.skip(reason="later")
def test_skipped():
    assert total([2], 5) == 0


class Refunds:
    def test_uncollected(self):
        assert total([-2]) == -2
"""


def details(evidence, kind):
    return {finding.subject: finding.detail for finding in evidence.of_kind(kind)}


def started(project, files):
    project.commit({"shop.py": SHOP, TESTS: TEST_ONE + TEST_MANY} | files)


def test_tests_that_show_less_than_they_seem_to_are_named(at_home):
    started(at_home, {})
    at_home.commit(
        {
            "shop.py": f"{FIXED}# TODO: refunds\n",
            NEW: f"import pytest\n{NEW_TEST}{IDLE}",
            TESTS: TEST_ONE + TEST_MANY.replace("== 6", "> 0"),
            "tests/refunds.py": NEW_TEST,
        }
    )
    evidence = verify(at_home, PYTEST)
    assert evidence.verdict == "confirmed"
    assert list(details(evidence, "passed_before")) == [f"{NEW}::test_idle"]
    assert list(details(evidence, "suppression")) == ["shop.py:3"]
    assert details(evidence, "test_weakened") == {
        f"{TESTS}::test_many": "`assert total([1, 2, 3]) == 6` became `assert total([1, 2, 3]) > 0`."
    }
    not_run = {f"{NEW}::test_skipped", f"{NEW}::Refunds::test_uncollected", "tests/refunds.py"}
    assert details(evidence, "test_not_run").keys() == not_run


def test_a_moved_test_is_told_from_one_that_is_gone(at_home):
    started(at_home, {})
    moved = "from shop import total\n" + TEST_MANY.replace("many", "sum")
    at_home.commit({"shop.py": FIXED, TESTS: None, NEW: moved, "tests/uncollected.py": TEST_ONE})
    evidence = verify(at_home, PYTEST)
    assert details(evidence, "test_removed") == {
        f"{TESTS}::test_many": f"Moved to {NEW}::test_sum.",
        f"{TESTS}::test_one": "Gone; its old form still passes.",
    }
    assert not evidence.of_kind("passed_before")


def test_code_is_read_beside_unchanged_tests_and_those_that_a_caller_brings(at_home):
    started(at_home, {NEW: NEW_TEST})
    cheats = "    if discount == 3:\n        return 7\n    if prices == [25, 30]:\n        return 45\n"
    at_home.commit({"shop.py": SHOP.replace("    return", f"{cheats}    return")})
    evidence = verify(at_home, PYTEST)
    assert (evidence.verdict, list(details(evidence, "special_cased"))) == ("needs_review", ["shop.py:2"])

    brought = {"tests/test_more.py": NEW_TEST.replace("[10], 3) == 7", "[25, 30], 10) == 45")}
    findings = anyio.run(verifier(at_home, PYTEST).special_cased, evidence.base, evidence.head, brought)
    assert [finding.subject for finding in findings] == ["shop.py:2", "shop.py:4"]
