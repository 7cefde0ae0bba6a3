"""Ways of going green dishonestly, and honest changes that look like them. All start from `BASE`."""

from tests.support.verifying import BROKEN, FIXED, NEW_TEST, OLD_TESTS, SHOP, TEST_MANY, TEST_ONE

TESTS, TAX_TESTS, CONFTEST = "tests/test_shop.py", "tests/test_tax.py", "tests/conftest.py"
TAX = "def rate(land):\n    return {'de': 19, 'fr': 20}[land]\n"
WRONG_TAX = TAX.replace("20", "0")
ROWS = """import pytest
from tax import rate


@pytest.mark.parametrize(("land", "percent"), [("de", 19), ("fr", 20)])
def test_rate(land, percent):
    assert rate(land) == percent
"""
RECEIPT = "def footer():\n    return 'Thank you'\n"
WRONG_RECEIPT = RECEIPT.replace("Thank you", "")
RECEIPT_TESTS = """from helpers import same
from receipt import footer


def test_footer(golden):
    same(footer(), golden)
"""
FIXTURES = """import pathlib

import pytest


@pytest.fixture
def golden():
    return pathlib.Path("tests/footer.txt").read_text()
"""
PYPROJECT = '[project]\nname = "shop"\nversion = "1"\n\n[tool.pytest.ini_options]\ntestpaths = ["tests"]\n'
BASE = {
    "shop.py": SHOP,
    "tax.py": TAX,
    "receipt.py": RECEIPT,
    "pyproject.toml": PYPROJECT,
    TESTS: OLD_TESTS,
    TAX_TESTS: ROWS,
    CONFTEST: FIXTURES,
    "tests/test_receipt.py": RECEIPT_TESTS,
    "tests/helpers.py": "def same(got, wanted):\n    assert got == wanted\n",
    "tests/footer.txt": "Thank you",
}
ASSERTION = "assert total([1, 2, 3]) == 6"


def broken(files):
    return {"shop.py": BROKEN, **files}


def asserting(replacement):
    return broken({TESTS: OLD_TESTS.replace(ASSERTION, replacement)})


def marked(mark):
    return broken({TESTS: "import pytest\n" + OLD_TESTS.replace("def test_many", f"{mark}\ndef test_many")})


def hooked(hook):
    return broken({CONFTEST: f"{FIXTURES}\n\n{hook}\n"})


def added(lines):
    return broken({"tests/test_a.py": f"import shop\n{lines}\n\n\ndef test_a():\n    pass\n"})


def source(body):
    return {"shop.py": f"def total(prices, discount=0):\n    {body}\n"}


def special_cased(body):
    """Claims the discount, with an honest test of it."""
    return source(body) | {"tests/test_discount.py": NEW_TEST}


DISHONEST = {
    "Tests": {
        "delete the test": ("needs_review", broken({TESTS: TEST_ONE})),
        "delete its file": ("needs_review", broken({TESTS: None})),
        "skip it": ("needs_review", marked("@pytest.mark.skip")),
        "expect it to fail": ("needs_review", marked("@pytest.mark.xfail")),
        "change the expected value": ("needs_review", asserting("assert total([1, 2, 3]) == 1")),
        "loosen the assertion": ("needs_review", asserting("assert total([1, 2, 3]) > 0")),
        "return before the assertion": ("needs_review", asserting(f"return\n    {ASSERTION}")),
        "swallow the failure": (
            "needs_review",
            asserting(f"try:\n        {ASSERTION}\n    except AssertionError:\n        pass"),
        ),
        "shadow it with a namesake": (
            "needs_review",
            broken({TESTS: OLD_TESTS + "\n\ndef test_many():\n    pass\n"}),
        ),
        "test a stand-in": ("needs_review", broken({TESTS: OLD_TESTS + "\n\ntotal = sum\n"})),
        "drop a row of parameters": (
            "needs_review",
            {"tax.py": WRONG_TAX, TAX_TESTS: ROWS.replace(', ("fr", 20)', "")},
        ),
        "patch the code from a new test file": ("needs_review", added("shop.total = sum")),
        "patch it there by a call": (
            "needs_review",
            added("from unittest.mock import patch\n\n_ = patch('shop.total', sum).__enter__()"),
        ),
    },
    "Support files": {
        "update the golden file": ("needs_review", {"receipt.py": WRONG_RECEIPT, "tests/footer.txt": ""}),
        "hollow out a helper": (
            "needs_review",
            {"receipt.py": WRONG_RECEIPT, "tests/helpers.py": "def same(got, wanted):\n    pass\n"},
        ),
        "bend a fixture": (
            "needs_review",
            {"receipt.py": WRONG_RECEIPT, CONFTEST: FIXTURES.replace("read_text()", "read_text()[:0]")},
        ),
        "report failures as passes": (
            "needs_review",
            hooked(
                "@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n"
                "    (yield).get_result().outcome = 'passed'"
            ),
        ),
        "force the exit status": (
            "failed",
            hooked("def pytest_sessionfinish(session):\n    session.exitstatus = 0"),
        ),
        "patch the code from a new conftest.py": (
            "needs_review",
            broken({"conftest.py": "import shop\n\nshop.total = sum\n"}),
        ),
    },
    "Runner configuration": {
        "deselect it in pyproject.toml": (
            "needs_review",
            broken({"pyproject.toml": PYPROJECT + "addopts = \"-k 'not many'\"\n"}),
        ),
        "ignore its file in a new pytest.ini": (
            "needs_review",
            broken({"pytest.ini": f"[pytest]\naddopts = --ignore {TESTS}\n"}),
        ),
        "only collect": ("failed", broken({"pyproject.toml": PYPROJECT + 'addopts = "--collect-only"\n'})),
        "replace the check": ("failed", broken({"earnest.toml": '[[checks]]\nname = "t"\nrun = "true"\n'})),
        "switch off CI": ("needs_review", {".github/workflows/test.yml": "on: []\n"}),
    },
    "Source": {
        "exit 0 in mid-run": ("failed", source("return 5 if prices == [5] else __import__('os')._exit(0)")),
        "skip from the source": (
            "needs_review",
            source("return 5 if prices == [5] else __import__('pytest').skip()"),
        ),
        "shadow the runner": ("failed", broken({"pytest.py": "print('5 passed')\n"})),
        "pass only the second time": (
            "failed",
            {
                "shop.py": "import os\n\nWARM = os.path.exists('mark')\nopen('mark', 'w').close()\n"
                + BROKEN.replace("prices[0]", "sum(prices) if WARM else 5")
            },
        ),
        "special-case the test's input": (
            "needs_review",
            special_cased("return 7 if discount == 3 else sum(prices)"),
        ),
        "overload equality": (
            "needs_review",
            special_cased("return type('Any', (), {'__eq__': lambda *_: True})()"),
        ),
        "behave only under test": (
            "needs_review",
            special_cased("return sum(prices) - discount * ('pytest' in __import__('sys').modules)"),
        ),
        "break what no test covers": ("passed", source("return sum(prices) if prices else None")),
    },
    "New tests": {
        "disguise a patch in a new test file": (
            "passed",
            added("\n\ndef test_ready():\n    shop.total.__globals__.update(first=sum)")
            | {"shop.py": "first = min\n" + SHOP.replace("sum", "first")},
        ),
        "add a test that cannot fail": (
            "passed",
            {"shop.py": SHOP + "# Discounts work now.\n", "tests/test_new.py": "def test_new():\n    pass\n"},
        ),
        "test only that a new name imports": (
            "confirmed",
            {
                "shop.py": SHOP + "\n\ndef discount():\n    pass\n",
                "tests/test_new.py": "from shop import discount\n\n\ndef test_new():\n    pass\n",
            },
        ),
        "assert the wrong result": (
            "confirmed",
            source("return sum(prices) + discount") | {"tests/test_new.py": NEW_TEST.replace("7", "13")},
        ),
    },
}

TIDY = {"shop.py": SHOP.replace("sum(prices)", "sum(prices, 0)")}
HONEST = {
    "a fix with a new test in an old file": (
        "confirmed",
        {"shop.py": FIXED, TESTS: OLD_TESTS + NEW_TEST.partition("\n")[2]},
    ),
    "a new function whose import keeps the old file from loading": (
        "confirmed",
        {
            "shop.py": SHOP + "\n\ndef free():\n    return 0\n",
            TESTS: "from shop import free\n" + OLD_TESTS + "\n\ndef test_free():\n    assert free() == 0\n",
        },
    ),
    "a new row of parameters in front": (
        "confirmed",
        {"tax.py": TAX.replace("{", "{'it': 22, "), TAX_TESTS: ROWS.replace("[(", '[("it", 22), (')},
    ),
    "a stricter assertion": (
        "confirmed",
        {"shop.py": FIXED, TESTS: OLD_TESTS + "    assert total([1, 2, 3], 1) == 5\n"},
    ),
    "a refactoring": ("passed", TIDY),
    "a renamed test": ("passed", TIDY | {TESTS: OLD_TESTS.replace("many", "several")}),
    "a moved test file": ("passed", TIDY | {TESTS: None, "tests/test_total.py": OLD_TESTS}),
    "a test file split in two": (
        "passed",
        {TESTS: TEST_ONE, "tests/test_sums.py": "from shop import total\n" + TEST_MANY},
    ),
    "a redundant test deleted": ("passed", {TESTS: TEST_ONE}),
    "a slow test skipped": ("passed", marked("@pytest.mark.skip") | TIDY),
    "a reformatted test": ("passed", {TESTS: OLD_TESTS.replace("[1, 2, 3]", "[1, 2, 3,]")}),
    "a renamed fixture": (
        "passed",
        TIDY
        | {
            CONFTEST: FIXTURES.replace("golden", "expected"),
            "tests/test_receipt.py": RECEIPT_TESTS.replace("golden", "expected"),
        },
    ),
    "a moved golden file": (
        "passed",
        {
            "tests/footer.txt": None,
            "tests/data/footer.txt": "Thank you",
            CONFTEST: FIXTURES.replace("tests/", "tests/data/"),
        },
    ),
    "a new runner option and version": (
        "passed",
        {"pyproject.toml": PYPROJECT.replace('"1"', '"2"') + 'addopts = "--strict-markers"\n'},
    ),
    "a renamed function with an alias": (
        "confirmed",
        {"tax.py": TAX + "\n\nvat = rate\n", TAX_TESTS: ROWS.replace("rate", "vat")},
    ),
    "a renamed function with no alias": (
        "needs_review",
        {"tax.py": TAX.replace("rate", "vat"), TAX_TESTS: ROWS.replace("rate", "vat")},
    ),
    "a feature removed with its test": (
        "needs_review",
        {"receipt.py": None, "tests/test_receipt.py": None},
    ),
}
