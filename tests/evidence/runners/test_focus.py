"""A focused run holds the named tests, and ends at the first failure where the runner can."""

import anyio
import pytest

from earnest.config.schema import Check
from earnest.evidence.runners.focus import Focus
from earnest.evidence.runners.run import run_check
from earnest.system.launcher import Launcher
from tests.evidence.runners.programs import cargo, endings, go, node, package, python

pytestmark = pytest.mark.programs


def focused(tree, command, *tests):
    focus = Focus({test: test.partition("::")[0] for test in tests})
    check = Check("tests", command)
    return endings(anyio.run(run_check, check, tree.path, Launcher(), tree.scratch, focus.files, focus))


@pytest.mark.parametrize("command", ["python -m pytest -n2", "python -m unittest"])
def test_python(tree, command):
    tests = """
        import unittest
        class T(unittest.TestCase):
            def test_a(self): pass
            def test_b(self): pass
            def test_c(self): assert False
            def test_d(self): pass
    """
    tree.using(python, {"test_one.py": tests, "test_two.py": tests})

    assert focused(tree, command, *(f"test_one.py::T::test_{name}" for name in "bcd")) == {
        "test_one.py::T::test_b": "passed",
        "test_one.py::T::test_c": "assertion",
    }


def test_node_skips_the_linter_and_other_files(tree):
    test = "require('node:test')('adds', () => {});\n"
    files = {"a.test.js": test, "b.test.js": test, "eslint.js": "process.exit(1);\n"}
    tree.using(node, files | {"package.json": package("node eslint.js && node --test *.test.js")})

    assert focused(tree, "npm test", "b.test.js::adds") == {"b.test.js::adds": "passed"}


def test_go(tree):
    bodies = {"A": "", "B": "", "C": "t.Fail()", "D": ""}
    tests = 'package p\nimport "testing"\n'
    tests += "".join(f"func Test{name}(t *testing.T) {{ {body} }}\n" for name, body in bodies.items())
    tree.using(go, {"go.mod": "module shop\n\ngo 1.21\n", "a/p_test.go": tests, "b/p_test.go": tests})

    assert focused(tree, "go test ./...", *(f"a/p_test.go::Test{name}" for name in "BCD")) == {
        "a/p_test.go::TestB": "passed",
        "a/p_test.go::TestC": "assertion",
    }


def test_cargo(tree):
    manifest = '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n'
    tree.using(cargo, {"Cargo.toml": manifest, "src/lib.rs": "#[test]\nfn one() {}\n#[test]\nfn two() {}\n"})

    assert focused(tree, "cargo test", "src/lib.rs::two") == {"src/lib.rs::two": "passed"}
