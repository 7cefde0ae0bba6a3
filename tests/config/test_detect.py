import json
import shutil
import subprocess
from pathlib import Path

import pytest

from earnest.cli.init import Checkout
from earnest.config.detect import Detected, detect
from earnest.config.schema import Check
from earnest.errors import EarnestError
from earnest.git.repository import Repository
from tests.support.tools import unavailable


class Files(dict):
    paths = dict.keys
    read = dict.__getitem__


def package(**more):
    return json.dumps({"scripts": {"test": "jest"}, "devDependencies": {"jest": "29"}, **more})


PROJECT = '[project]\nname = "shop"\nversion = "1"\n'
PLAIN_TEST = {"tests/test_a.py": "def test_a():\n    pass\n"}
UNITTEST = "import unittest\n\nclass A(unittest.TestCase):\n    def test_a(self):\n        pass\n"
VENV = "python3 -m venv .venv && echo '*' > .venv/.gitignore"
PIP = ".venv/bin/python -m pip install -q"
PYTEST = ".venv/bin/python -m pytest"
LOCKED = '[[package]]\nname = "pytest"\n'

CASES = {
    "nothing": ({"README.md": "", "tool.py": ""}, None, []),
    "uv": (
        {
            "pyproject.toml": f"{PROJECT}optional-dependencies = {{ test = [], gpu = [] }}\n"
            '[dependency-groups]\ndev = []\ntests = ["pytest"]\n[tool.uv.workspace]',
            "uv.lock": LOCKED,
        },
        "uv sync --frozen --all-packages --extra test --group tests",
        ["uv run --no-sync python -m pytest"],
    ),
    "uv whose lock lacks pytest": (
        {"pyproject.toml": PROJECT, "uv.lock": "", **PLAIN_TEST},
        "uv sync --frozen && uv pip install pytest",
        ["uv run --no-sync python -m pytest"],
    ),
    "poetry": (
        {"pyproject.toml": "[tool.poetry.group.test]\noptional = true", "poetry.lock": LOCKED, **PLAIN_TEST},
        f"{VENV} && poetry install --no-interaction --with test",
        ["poetry run python -m pytest"],
    ),
    "poetry without a lock": (
        {"pyproject.toml": '[tool.poetry]\nname = "a"', "test_a.py": UNITTEST},
        f"{VENV} && poetry install --no-interaction && rm -f poetry.lock",
        ["poetry run python -m unittest discover"],
    ),
    "pip with extras and groups": (
        {"pyproject.toml": f'{PROJECT}optional-dependencies.dev=[]\n[dependency-groups]\ntest=["pytest"]'},
        f"{VENV} && {PIP} 'pip>=25.1' && {PIP} -e '.[dev]' --group test pytest",
        [PYTEST],
    ),
    "pip with requirements": (
        {"requirements.txt": "", "requirements/test.txt": "pytest==8\n", "requirements-docs.txt": ""},
        f"{VENV} && {PIP} -r requirements.txt -r requirements/test.txt",
        [PYTEST],
    ),
    "setuptools": (
        {
            "setup.py": "setup(extras_require={'tests': ['pytest']})",
            "setup.cfg": "[options.extras_require]\ndev =\n  mock",
        },
        f"{VENV} && {PIP} -e '.[dev,tests]' pytest",
        [PYTEST],
    ),
    "bare test functions": (PLAIN_TEST, f"{VENV} && {PIP} pytest", [PYTEST]),
    "bare unittest": ({"tests/test_a.py": UNITTEST}, None, ["python3 -m unittest discover -s tests"]),
    "django": (
        {"requirements.txt": "django", "manage.py": "", "shop/tests.py": ""},
        f"{VENV} && {PIP} -r requirements.txt",
        [".venv/bin/python manage.py test"],
    ),
    "npm": (
        {"package.json": package(scripts={"test": "jest", "lint": "x", "dev": "x"}), "package-lock.json": ""},
        "npm ci",
        ["npm test", "npm run lint"],
    ),
    "npm without a lock": ({"package.json": package()}, "npm install --no-package-lock", ["npm test"]),
    "npm's placeholder": (
        {"package.json": json.dumps({"scripts": {"test": 'echo "Error: no test specified" && exit 1'}})},
        None,
        [],
    ),
    "pnpm beside a stale lock": (
        {"package.json": package(packageManager="pnpm@9"), "pnpm-lock.yaml": "", "package-lock.json": ""},
        "pnpm install --frozen-lockfile",
        ["pnpm test"],
    ),
    "npm workspaces with no test script at the root": (
        {
            "package.json": package(scripts={"lint": "x"}, workspaces=["libs/*"]),
            "libs/a/package.json": package(),
        },
        "npm install --no-package-lock",
        ["npm test --workspaces --if-present", "npm run lint"],
    ),
    "workspaces with only the test script of npm init": (
        {
            "package.json": package(scripts={"lint": "x"}, workspaces=["a", "b"]),
            "a/package.json": package(scripts={"test": 'echo "Error: no test specified" && exit 1'}),
            "b/package.json": package(scripts={}, keywords=["test"]),
        },
        "npm install --no-package-lock",
        ["npm run lint"],
    ),
    "pnpm workspaces with no test script at the root": (
        {"package.json": "{}", "pnpm-workspace.yaml": "", "app/package.json": package()},
        "pnpm install --no-lockfile",
        ["pnpm -r --no-bail run test"],
    ),
    "yarn 4 workspaces, which have no node_modules for npm to look in": (
        {
            "package.json": package(scripts={}, workspaces=["app"]),
            "yarn.lock": "# Generated\n\n__metadata:\n",
            "app/package.json": package(),
        },
        "yarn install --immutable",
        ["yarn workspaces foreach --all --parallel --jobs 2 run test"],
    ),
    "yarn 1": ({"package.json": package(), "yarn.lock": ""}, "yarn install --frozen-lockfile", ["yarn test"]),
    "yarn 4": (
        {"package.json": package(), "yarn.lock": "# Generated\n\n__metadata:\n"},
        "yarn install --immutable",
        ["yarn test"],
    ),
    "bun": ({"package.json": package(), "bun.lock": ""}, "bun install --frozen-lockfile", ["bun run test"]),
    "bun's own runner": (
        {"package.json": "{}", "bun.lock": "", "src/a.test.ts": ""},
        "bun install --frozen-lockfile",
        ["bun test"],
    ),
    "Django below its requirements": (
        {"requirements.txt": "django", "src/manage.py": "", "src/shop/tests.py": ""},
        f"{VENV} && {PIP} -r requirements.txt",
        [".venv/bin/python src/manage.py test src"],
    ),
    "a package.json that is no object": ({"package.json": "[]"}, None, []),
    "go beside a Makefile": ({"go.mod": "", "Makefile": "test:\n"}, "go mod download", ["go test ./..."]),
    "rust": (
        {"Cargo.toml": "", "Cargo.lock": ""},
        "cargo fetch --locked",
        ["cargo test --workspace --no-fail-fast --locked"],
    ),
    "rust without a lock": ({"Cargo.toml": ""}, None, ["cargo test --workspace --no-fail-fast"]),
    "make": (
        {"Makefile": "test := 1\n.PHONY: test\nall check: a\nlint::\n"},
        None,
        ["make check", "make lint"],
    ),
    "two languages": (
        {"go.mod": "", "package.json": package(), "package-lock.json": "", "web/Cargo.toml": ""},
        "npm ci && go mod download",
        ["npm test", "go test ./..."],
    ),
}


@pytest.mark.parametrize(("files", "setup", "checks"), CASES.values(), ids=CASES)
def test_setup_and_checks_follow_from_the_files(files, setup, checks):
    found = detect(Files(files))
    assert (found.setup, [check.run for check in found.checks]) == (setup, checks)


def test_a_monorepo_s_projects_are_found_one_level_down():
    files = {"my api/go.mod": "", "web/package.json": package(), "examples/go.mod": "", "a/b/go.mod": ""}
    assert detect(Files(files)) == Detected(
        "(cd './my api' && go mod download) && (cd ./web && npm install --no-package-lock)",
        (Check("my api-go-test", "go test ./...", "my api"), Check("web-npm-test", "npm test", "web")),
    )


def test_a_root_that_only_configures_tools_does_not_claim_its_projects_tests():
    files = {"pyproject.toml": "[tool.ruff]", "api/pyproject.toml": PROJECT, "api/test_a.py": UNITTEST}
    assert [(check.name, check.dir) for check in detect(Files(files)).checks] == [("api-unittest", "api")]


LINTER = {"package.json": package(scripts={"lint": "eslint"})}


@pytest.mark.parametrize(
    ("files", "checks"),
    [
        ({**LINTER, "api/go.mod": "", "site/Makefile": "lint:\n"}, ["npm-lint", "api-go-test"]),
        ({"Makefile": "lint:\n", "api/go.mod": ""}, ["make-lint", "api-go-test"]),
        ({**LINTER, "Makefile": "test:\n"}, ["npm-lint", "make-test"]),
    ],
)
def test_a_linter_does_not_end_the_search_for_tests(files, checks):
    assert [check.name for check in detect(Files(files)).checks] == checks


def test_a_test_file_in_a_legacy_encoding_does_not_stop_detection(at_home):
    at_home.commit({"test_b.py": UNITTEST})
    (at_home.repo / "test_a.py").write_bytes(b"# coding: latin-1\n# \xe9\n")
    assert detect(Checkout(Repository.containing(at_home.repo))).checks[0].name == "unittest"


def test_a_broken_manifest_is_named():
    with pytest.raises(EarnestError, match=r"web/package\.json is not valid"):
        detect(Files({"web/package.json": "{"}))


@pytest.mark.programs
def test_what_is_detected_runs_the_tests_and_leaves_no_lock_file(project):
    manifest = {"scripts": {"test": "test -e node_modules/lib"}, "dependencies": {"lib": "file:lib"}}
    files = {"package.json": json.dumps(manifest), "lib/package.json": '{"name": "lib", "version": "1.0.0"}'}
    project.commit({**files, "tests/test_a.py": UNITTEST, ".gitignore": "node_modules\n__pycache__\n"})
    found = detect(Checkout(Repository.containing(project.repo)))
    env = {**project.env, "npm_config_offline": "true", "PATH": f"{project.env['PATH']}:{npm_folder()}"}
    script = " && ".join([found.setup, *(check.run for check in found.checks)])
    done = subprocess.run(script, shell=True, cwd=project.repo, env=env, capture_output=True, text=True)
    assert (done.returncode, len(found.checks)) == (0, 2), done.stderr
    assert "Ran 1 test" in done.stderr
    assert project.git("status", "--porcelain") == ""


def npm_folder():
    return Path(shutil.which("npm") or unavailable("npm is not installed")).parent
