"""Coverage of changed Python lines, on the oldest supported Python and on this one."""

import sys

import pytest

from tests.evidence.runners.programs import python
from tests.support.verifying import PYTEST

SHOP = '''
    """A shop."""
    from __future__ import annotations
    import functools

    RATE = 20  # ran

    @functools.lru_cache(None)  # ran
    def total(price, discount=0):
        """The price to pay."""
        if discount > price:  # ran
            return 0  # missed
        elif discount < 0: raise ValueError  # ran
        try:
            rest = (  # ran
                price - discount
            )
        except TypeError:  # missed
            raise  # missed
        return rest  # ran

    def unused(): return 1  # missed

    if __name__ == "__main__":
        print(total(10, 3))
'''
FILES = {"shop.py": SHOP, "other.py": "def idle():\n    return 1  # missed\n"}
PLAIN = "import shop\ndef test_discount():\n    assert shop.total(10, 3) == 7\ndef test_idle():\n    pass\n"
UNITTEST = """
    import unittest, shop
    class Shop(unittest.TestCase):
        def test_discount(self):
            assert shop.total(10, 3) == 7
"""


def starting(arguments, options=""):
    call = f"subprocess.check_output([sys.executable, {arguments}], {options})"
    return {"test_shop.py": f"import os, subprocess, sys\n\ndef test_it():\n    assert {call} == b'7\\n'\n"}


@pytest.mark.parametrize("command", [PYTEST, "pytest", "pytest -n2"])
def test_each_line_names_the_tests_that_ran_it(tree, command):
    assert tree.using(python, FILES | {"test_shop.py": PLAIN}).measure(command).is_as_marked()
    [on_import], [in_function] = tree.lines("shop.py")[5], tree.lines("shop.py")[10]
    assert (on_import.files, in_function.tests) == (None, ("test_shop.py::test_discount",))


def test_unittest(tree):
    assert tree.using(python, FILES | {"test_shop.py": UNITTEST}).measure("python -m unittest").is_as_marked()
    assert tree.lines("shop.py")[10][0].tests == ("test_shop.py::Shop::test_discount",)


def test_what_a_shared_fixture_runs_may_matter_to_any_test(tree):
    test = (
        "import pytest, shop\n@pytest.fixture(scope='session')\ndef paid():\n    return shop.total(10, 3)\n"
    )
    tree.write(FILES | {"test_shop.py": test + "def test_it(paid):\n    pass\n"}).measure(PYTEST)
    assert tree.lines("shop.py")[10][0].files is None


@pytest.mark.parametrize(
    ("arguments", "options"),
    [
        ("'-m', 'shop'", ""),
        ("'shop.py'", ""),
        ("'shop.py'", "env={}"),
        ("'-m', 'shop'", "env={'PYTHONPATH': '.'}"),
    ],
)
def test_a_subprocess_counts(tree, arguments, options):
    assert tree.write(FILES | starting(arguments, options)).measure(PYTEST).is_as_marked()
    assert tree.lines("shop.py")[10][0].tests == ("test_shop.py::test_it",)


def test_an_isolated_subprocess_is_a_gap(tree):
    assert tree.write(FILES | starting("'-I', 'shop.py'")).measure(PYTEST).claims_no_miss("shop.py")


def test_an_installed_copy_counts(tree):
    tree.write({"src/shop.py": SHOP, "test_shop.py": PLAIN})
    assert tree.measure(f"mkdir site; cp src/shop.py site; PYTHONPATH=site {PYTEST}").is_as_marked()


def test_a_file_that_a_plain_script_never_loads_is_not_judged(tree):
    tree.write(FILES).measure(f"{sys.executable} shop.py")
    assert (tree.lines("other.py"), tree.lines("shop.py")[11]) == ({}, ())


def test_the_projects_own_coverage_is_as_without_earnest(tree):
    command = "coverage run --branch -m pytest -q > /dev/null && coverage report -m"
    tree.using(python, FILES | {"test_shop.py": PLAIN})
    plain = tree.run(command, runner="exit").output
    assert tree.measure(command).is_as_marked()
    assert "shop.py" in plain and tree.outcome.output == plain


def test_no_instrumented_bytecode_is_left_behind(tree):
    tree.write(FILES | {"test_shop.py": PLAIN}).measure(PYTEST)
    assert tree.run(PYTEST).green
