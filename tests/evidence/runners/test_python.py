import sys

import pytest

from tests.evidence.runners.programs import endings, python, tox, whole

pytestmark = pytest.mark.programs

EVERY_ENDING = {
    "tests/test_absent.py": "import not_there\n",
    "tests/test_optional.py": "import pytest\npytest.importorskip('not_there')\n",
    "tests/test_shop.py": """
        import pytest

        def test_wrong(): assert 1 == 2
        def test_raises(): {}["key"]
        def test_does_not_raise():
            with pytest.raises(KeyError): pass
        @pytest.mark.skip(reason="later")
        def test_skipped(): pass
        @pytest.mark.xfail
        def test_expected(): assert False

        @pytest.fixture
        def messy():
            yield
            raise OSError("teardown")

        def test_teardown(messy): pass

        class TestCart:
            @pytest.mark.parametrize("path", [__file__])
            def test_right(self, path): pass
    """,
}
PASSING = {"tests/test_one.py": "def test_one(): pass\n"}
ONE_PASSED = {"tests/test_one.py::test_one": "passed"}


@pytest.mark.parametrize(
    "command", ["pytest -x", "pytest -x -n 2", f"{sys.executable} -m pytest --maxfail=1"]
)
def test_pytest_reports_every_test_past_failures_and_collection_errors(tree, command):
    outcome = tree.using(python, EVERY_ENDING).run(command)

    assert endings(outcome) == {
        "tests/test_optional.py::(module)": "skipped",
        "tests/test_shop.py::test_wrong": "assertion",
        "tests/test_shop.py::test_raises": "exception",
        "tests/test_shop.py::test_does_not_raise": "assertion",
        "tests/test_shop.py::test_skipped": "skipped",
        "tests/test_shop.py::test_expected": "skipped",
        "tests/test_shop.py::test_teardown": "exception",
        "tests/test_shop.py::TestCart::test_right[tests/test_shop.py]": "passed",
    }
    assert outcome.tests["tests/test_shop.py::test_wrong"].message == "assert 1 == 2"
    assert outcome.broken == {"tests/test_absent.py": "ModuleNotFoundError: No module named 'not_there'"}
    assert (outcome.runner, whole(outcome), outcome.explained, outcome.outside) == (
        "pytest",
        True,
        True,
        {},
    )


@pytest.mark.parametrize(
    "command",
    [
        "make test",
        "true && coverage run -m pytest",
        'PYTHONPATH=src "$(python -c "import sys; print(sys.executable)")" -m pytest',
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 pytest",
        "uv run --offline --no-project python -m pytest",
    ],
)
def test_pytest_is_found_behind_whatever_starts_it(tree, command):
    tree.using(python, PASSING | {"Makefile": "test:\n\tPYTHONPATH=src pytest\n"})

    assert endings(tree.run(command)) == ONE_PASSED


def test_pytest_is_found_behind_tox(tree):
    tree.using(
        tox,
        PASSING | {"tox.ini": f"[testenv]\nallowlist_externals = *\ncommands = {sys.executable} -m pytest"},
    )

    assert endings(tree.run("VIRTUALENV_NO_SEED=1 tox -e py --no-list-dependencies")) == ONE_PASSED


def test_ids_are_from_the_root_for_a_check_in_a_subfolder(tree):
    tree.using(python, {"api/pytest.ini": "", "api/test_one.py": "def test_one(): pass\n"})

    assert endings(tree.run("pytest", dir="api")) == {"api/test_one.py::test_one": "passed"}


@pytest.mark.parametrize("command", ["pytest", "python -m unittest discover tests"])
def test_only_the_named_files_run(tree, command):
    case = (
        "import unittest\nclass A(unittest.TestCase):\n  def test_a(self): pass\n  def test_b(self): pass\n"
    )
    tree.using(python, {"tests/test_one.py": case, "tests/test_two.py": case})

    outcome = tree.run(command, only=("tests/test_two.py",))

    assert list(outcome.tests) == ["tests/test_two.py::A::test_a", "tests/test_two.py::A::test_b"]
    assert outcome.files == ("tests/test_two.py",) and not outcome.trouble


@pytest.mark.parametrize(
    "files",
    [
        {"tests/test_two.py": "import os\ndef test_leaves(): os._exit(0)\n"},
        {"tests/test_two.py": "import pytest\ndef test_leaves(): pytest.exit('done', 0)\n"},
        {"conftest.py": "import os\nos._exit(0)\n"},
        {"conftest.py": "import pytest\ndef pytest_collection(): pytest.exit('done', 0)\n"},
    ],
)
def test_an_early_exit_is_never_complete(tree, files):
    outcome = tree.using(python, PASSING | files).run("pytest")

    assert (outcome.exit_code, whole(outcome)) == (0, False)
    assert "pytest stopped before it had reported every test" in outcome.trouble


def test_a_timeout_keeps_the_results_so_far(tree):
    hanging = {"tests/test_two.py": "import time\ndef test_hangs(): time.sleep(600)\n"}

    tree.using(python, PASSING | hanging)

    for seconds in (2, 8, 32):  # A busy machine may need longer to reach the first test.
        if (outcome := tree.run("pytest", timeout=seconds)).tests:
            break

    assert "timed out" in outcome.trouble and endings(outcome) == ONE_PASSED


def test_a_conftest_that_does_not_import_breaks_every_test(tree):
    outcome = tree.using(python, PASSING | {"tests/conftest.py": "import not_there\n"}).run("pytest")

    assert "not_there" in outcome.build_error("tests/test_one.py")
    assert outcome.explained and not outcome.trouble


def test_a_red_exit_after_green_tests_is_not_explained(tree):
    outcome = tree.using(python, PASSING).run("pytest && exit 3")

    assert (outcome.exit_code, outcome.explained, endings(outcome)) == (3, False, ONE_PASSED)


def test_runners_that_the_tests_start_are_left_alone(tree):
    nested = """
        import os, sys

        def test_plugin(pytester):
            pytester.makepyfile("def test_a(): assert False\\ndef test_b(): pass")
            pytester.runpytest_inprocess("-x").assert_outcomes(failed=1)
            pytester.runpytest_subprocess("-x").assert_outcomes(failed=1)

        def test_environment():
            assert not {"PYTEST_PLUGINS", "PYTHONPATH", "EARNEST_PROBE"} & set(os.environ)
            assert not [entry for entry in sys.path if entry.endswith("probes")]
    """

    outcome = tree.using(python, {"test_outer.py": nested}).run("pytest -p pytester")

    assert endings(outcome) == {
        "test_outer.py::test_plugin": "passed",
        "test_outer.py::test_environment": "passed",
    }


def test_the_projects_own_sitecustomize_still_runs(tree):
    test = "import sys\ndef test_one(): assert sys.customised\n"
    tree.using(
        python, {"site/sitecustomize.py": "import sys\nsys.customised = True\n", "tests/test_one.py": test}
    )

    assert endings(tree.run("PYTHONPATH=site pytest")) == ONE_PASSED


def test_unittest_reports_every_test_past_failures_and_import_errors(tree):
    tests = """
        import unittest

        class Cart(unittest.TestCase):
            def test_a_wrong(self): self.assertEqual(1, 2)
            def test_raises(self): {}["key"]
            def test_right(self): pass
            @unittest.skip("later")
            def test_skipped(self): pass
            def test_rows(self):
                for row in (0, 1):
                    with self.subTest(row): self.assertTrue(row)

        class Stock(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise OSError("no database")
            def test_count(self): pass
    """
    tree.using(
        python,
        {"tests/__init__.py": "", "tests/test_absent.py": "import not_there\n", "tests/test_shop.py": tests},
    )

    outcome = tree.run("python -m unittest --failfast")

    assert endings(outcome) == {
        "tests/test_shop.py::Cart::test_a_wrong": "assertion",
        "tests/test_shop.py::Cart::test_raises": "exception",
        "tests/test_shop.py::Cart::test_right": "passed",
        "tests/test_shop.py::Cart::test_skipped": "skipped",
        "tests/test_shop.py::Cart::test_rows": "assertion",
        "tests/test_shop.py::Stock::test_count": "exception",
    }
    assert outcome.broken == {"tests/test_absent.py": "ModuleNotFoundError: No module named 'not_there'"}
    assert (outcome.runner, whole(outcome)) == ("unittest", True)


def test_a_unittest_teardown_that_fails_breaks_its_file(tree):
    tests = """
        import unittest
        def tearDownModule(): raise OSError("stuck")
        class Cart(unittest.TestCase):
            def test_right(self): pass
    """

    outcome = tree.using(python, {"test_shop.py": tests}).run("python -m unittest")

    assert (outcome.broken, len(outcome.tests)) == ({"test_shop.py": "OSError: stuck"}, 1)


def test_doctests_in_source_files_are_marked(tree):
    tree.using(python, {"shop.py": 'def one():\n    """\n    >>> one()\n    1\n    """\n    return 1\n'})

    assert tree.run("pytest --doctest-modules").tests["shop.py::shop.one"].doctest


class TestImportsFromOutside:
    FILES = {
        "src/shop/__init__.py": "RATE = 0\n",
        "tests/test_rate.py": "import shop\ndef test_rate(): pass\n",
    }

    def copy_in(self, folder, text):
        (folder / "shop").mkdir(parents=True)
        (folder / "shop/__init__.py").write_text(text)
        return folder

    @pytest.mark.parametrize("runner", ["pytest", "pytest -n 1"])
    def test_the_users_checkout_is_outside(self, tree, project, runner):
        source = self.copy_in(project.repo / "src", "RATE = 0\n")

        outcome = tree.using(python, self.FILES).run(f"PYTHONPATH={source} {runner}")

        assert outcome.outside == {"shop": str(source / "shop/__init__.py")}

    @pytest.mark.parametrize(
        ("place", "text", "is_outside"),
        [("venv", "RATE = 20\n", True), ("venv", "RATE = 0\n", False), ("tree/.venv", "RATE = 20\n", False)],
    )
    def test_an_installed_copy_is_outside_when_it_is_elsewhere_and_differs(
        self, tree, tmp_path, place, text, is_outside
    ):
        installed = self.copy_in(tmp_path / place / "site-packages", text)

        outcome = tree.using(python, self.FILES).run(f"PYTHONPATH={installed} pytest")

        assert (outcome.exit_code, "shop" in outcome.outside) == (0, is_outside)
