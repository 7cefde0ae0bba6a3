"""`verify`, `run`, `doctor` and `init` on projects with no earnest.toml."""

import json
import os
import tomllib
from contextlib import chdir
from unittest.mock import patch

import pytest
from click.testing import CliRunner

from earnest.cli.main import earnest
from earnest.evidence.diagnosis import diagnose
from tests.support.commands import InProcessProject

CI = ".github/workflows/ci.yml"
WRONG, RIGHT = "def double(n):\n    return n + 2\n", "def double(n):\n    return n * 2\n"
TESTS = (
    "import unittest\nfrom calc import double\n\nclass T(unittest.TestCase):\n"
    "    def test_two(self):\n        self.assertEqual(double(2), 4)\n"
)
FIX = {"calc.py": RIGHT, "test_calc.py": TESTS + "    def test_three(self):\n        assert double(3) == 6\n"}
DISCOVER = "python3 -m unittest discover"


@pytest.fixture
def calc(tmp_path, project):
    files = {"calc.py": WRONG, "test_calc.py": TESTS, ".gitignore": "out\n"}
    return InProcessProject(tmp_path / "calc", project.env["PATH"], files)


def workflow(*commands):
    steps = [{"run": command} for command in commands]
    return {CI: json.dumps({"on": "push", "jobs": {"test": {"runs-on": "ubuntu-latest", "steps": steps}}})}


def verify(project, change, *flags):
    project.commit(change)
    done = project.earnest("verify", "--base", "HEAD~1", "--json", "--mutation-budget", "0", *flags)
    return json.loads(done.stdout), done.stderr


def details(evidence, kind):
    return {found["subject"]: found["detail"] for found in evidence["findings"] if found["kind"] == kind}


def test_a_plan_in_which_no_test_passes_gives_way_and_is_not_tried_again(calc):
    calc.commit(workflow("python3 -m unittest absent"))

    evidence, said = verify(calc, FIX)

    assert evidence["verdict"] == "confirmed"
    assert [(c["command"], c["source"]) for c in evidence["checks"]] == [
        (DISCOVER, "the defaults for Python")
    ]
    assert "No module named 'absent'" in details(evidence, "unchecked")["python3 -m unittest absent"]
    assert said.count("Checking the base") == 2
    assert CI not in verify(calc, {"README.md": ""})[1]
    assert CI in verify(calc, {"README.md": "Calc"}, "--fresh")[1]


def test_a_changed_build_script_is_source_so_its_changed_expectation_is_seen(calc):
    test = TESTS + "    def test_word(self):\n        assert open('out').read() == 'hello\\n'\n"
    calc.commit({"build.sh": "echo hello > out", "test_calc.py": test, **workflow("sh build.sh", DISCOVER)})

    evidence, _ = verify(calc, {"build.sh": "echo bye > out", "test_calc.py": test.replace("hello", "bye")})

    assert list(details(evidence, "test_changed")) == ["test_calc.py::T::test_word"]


def test_a_linter_fails_a_change_only_if_it_passes_on_the_base(calc):
    calc.commit({"Makefile": "lint:\n\t! grep XXX calc.py\ntypecheck:\n\tabsent-checker\n"})

    evidence, _ = verify(calc, FIX)
    assert evidence["verdict"] == "confirmed"
    assert "absent-checker" in details(evidence, "unchecked")["make-typecheck"]
    assert "make-lint" not in details(evidence, "unchecked")

    evidence, _ = verify(calc, {"calc.py": RIGHT + "# XXX\n"})
    assert (evidence["verdict"], list(details(evidence, "check_failing"))) == ("failed", ["make-lint"])


def test_hooks_are_named_by_the_report_and_the_doctor(calc):
    calc.commit({".husky/pre-commit": "npx lint-staged\n"})
    (hook := calc.repo / ".git/hooks/pre-push").parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\n")
    hook.chmod(0o755)

    assert {".husky/pre-commit", "the pre-push hook"} <= details(verify(calc, FIX)[0], "unchecked").keys()
    said = calc.earnest("doctor", "--quick").stdout
    assert "Not run: .husky/pre-commit" in said and f"from the defaults for Python: {DISCOVER}" in said


def test_a_new_test_that_lacks_what_the_old_ones_lack_is_not_blamed(calc):
    calc.commit({"test_old.py": "import absent_driver\n"})

    evidence, _ = verify(calc, {**FIX, "test_new.py": "import absent_driver\n"})
    assert evidence["verdict"] == "needs_review"
    assert "could not judge" in details(evidence, "incomplete")["test_new.py"]

    assert verify(calc, {"test_calc.py": "import absent_driver\n"})[0]["verdict"] == "failed"


def test_a_package_that_only_the_change_s_ci_installs_is_not_blamed(calc):
    calc.commit(workflow(DISCOVER))
    change = {**FIX, "test_new.py": "import absent_driver\n"}

    evidence, _ = verify(calc, change | workflow("pip install absent-driver", DISCOVER))

    assert evidence["verdict"] == "needs_review"
    assert "what the base names" in details(evidence, "incomplete")["test_new.py"]


def test_setup_that_is_broken_on_both_sides_gives_its_cause_and_fix(calc):
    setup = "echo 'npm error code E401'; seq 2000; exit 1"
    calc.commit({".npmrc": "//registry.example.com/:_authToken=${SHOP_NPM}\n"})

    evidence, _ = verify(calc, FIX, "--setup", setup)

    sentence, *_, fix = details(evidence, "setup_failed")["setup"].splitlines()
    assert evidence["verdict"] == "needs_review"
    assert sentence.startswith("Earnest could not judge") and sentence.endswith(
        "exits 1: npm error code E401"
    )
    assert 'pass_env = ["SHOP_NPM"]' in fix


def test_no_code_is_paid_for_while_the_runner_is_missing(project):
    runner = project.home / "runner"
    project.commit({"earnest.toml": f'[[checks]]\nname = "tests"\nrun = "{runner}"\n'})

    done = project.earnest("run", project.issue())
    assert "could not judge any change" in done.stderr + done.stdout
    assert [call["phase"] for call in project.calls()] == ["spec"]

    runner.write_text("#!/bin/sh\n")
    runner.chmod(0o755)
    assert project.earnest("run", project.issue()).returncode == 0


def test_init_writes_the_plan_that_works_and_where_it_came_from(calc):
    tasks = {"Makefile": f"test:\n\t{DISCOVER}\nlint:\n\tfalse\n"}
    calc.commit(workflow("python3 -m unittest absent") | tasks)

    assert "check  make test, from Makefile" in calc.earnest("init").stdout

    text = (calc.repo / "earnest.toml").read_text()
    assert tomllib.loads(text)["checks"] == [{"name": "make-test", "run": "make test"}]
    assert "# From Makefile.\n" in text and "# Not taken from Makefile: `make lint`." in text


def test_init_here_writes_a_subfolder_s_file_with_paths_from_there(calc):
    makefile = f"test:\n\t{DISCOVER}\nlint:\n\tfalse\n"
    files = {"calc.py": WRONG, "test_calc.py": TESTS, "Makefile": makefile}
    calc.commit({f"apps/api/{path}": text for path, text in files.items()})

    with chdir(calc.repo / "apps/api"), patch.dict(os.environ, calc.env, clear=True):
        assert CliRunner().invoke(earnest, ["init", "--here"], catch_exceptions=False).exit_code == 0

    assert calc.git("status", "--porcelain") == "?? apps/api/earnest.toml"
    written = tomllib.loads((calc.repo / "apps/api/earnest.toml").read_text())
    assert written["checks"] == [{"name": "make-test", "run": "make test"}]
    calc.commit({})
    fix = {f"apps/api/{path}": text for path, text in FIX.items()}
    assert verify(calc, fix, "--project", "apps/api")[0]["verdict"] == "confirmed"


@pytest.mark.parametrize(
    ("line", "files", "fix"),
    [
        (
            "ERROR: Package 'a' requires a different Python: 3.11",
            {".python-version": "3.13\n"},
            "Python 3.13",
        ),
        ('error a@1: The engine "node" is incompatible', {".nvmrc": "v24\n"}, "Node v24, which .nvmrc names"),
        ("go: go.mod requires go >= 1.30 (running go 1.26)", {"go.mod": "module a\ngo 1.30\n"}, "Go 1.30"),
        ("a@1.0.0 requires rustc 1.99", {}, "the version of Rust"),
        ("[Earnest's sandbox refused example.com:443.]", {}, "Allow that host"),
        ("sh: 1: pnpm: not found", {}, "Install pnpm"),
        ("OSError: [Errno 30] Read-only file system: '/opt/a'", {}, "`writable`"),
    ],
)
def test_the_cause_is_found_anywhere_in_a_log(tmp_path, line, files, fix):
    for name, text in {**files, "log": f"npm warn ENOTFOUND\n{line}\n" + "error: it failed\n" * 500}.items():
        (tmp_path / name).write_text(text)
    found = diagnose(tmp_path / "log", tmp_path)
    assert found.cause == line and fix in found.fix
