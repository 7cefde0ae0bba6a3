import json
import textwrap

import pytest

from earnest.config.detect import detect
from earnest.config.detect.candidates import candidates
from earnest.config.detect.plan import first_plans
from earnest.config.detect.sources.expressions import may_hold
from earnest.config.detect.steps import commands_in
from tests.config.test_detect import PIP, PLAIN_TEST, PROJECT, VENV, Files, package

CI = ".github/workflows/ci.yml"
IN_VENV = ". .venv/bin/activate && "
PACKAGE = {"pyproject.toml": PROJECT, **PLAIN_TEST}
GO = {"go.mod": ""}


def workflow(*steps, on="push", path=CI, **job):
    steps = [{"run": step} if isinstance(step, str) else step for step in steps]
    job = {"runs-on": "ubuntu-latest", "steps": steps, **job}
    return {path: json.dumps({"on": on, "jobs": {"test": job}})}


def scripts(folder=".", **commands):
    return {f"{folder}/package.json".removeprefix("./"): json.dumps({"scripts": commands})}


SHIPPING_WORKSPACE = scripts() | scripts("packages/a", ship="npm publish")


def found(*files):
    return candidates(Files({path: textwrap.dedent(text) for part in files for path, text in part.items()}))


def first(*files):
    plan = first_plans(found(*files))
    return plan.setup, [check.run for check in plan.checks]


def everything_run(*files):
    plans = [plan for project in found(*files).projects for plan in project.plans]
    return "\n".join(text for plan in plans for text in (plan.setup, *(check.run for check in plan.checks)))


CASES = {
    "installs, variables and a build": (
        PACKAGE
        | {"gen.sh": "cp a b"}
        | workflow(
            "sudo apt-get install gettext\npython -m pip install -U pip wheel\npip install '.[fast]' six",
            "sh gen.sh\necho MODE=strict >> $GITHUB_ENV",
            "pytest -q | tee log",
            "coverage xml",
            env={"SRC": "${{ github.workspace }}/src", "DB": "postgres://localhost/x", "FORCE_COLOR": 1},
        ),
        f"{VENV} && {PIP} -e '.[fast]' six",
        [f'{IN_VENV}SRC="$PWD"/src sh gen.sh && SRC="$PWD"/src MODE="strict" pytest -q'],
    ),
    "the Linux and stable part of a matrix": (
        {"Cargo.toml": ""}
        | workflow(
            "cargo test --features ${{ matrix.features }}",
            {"run": "cargo test --all-features", "if": "matrix.rust == 'nightly' || runner.os != 'Linux'"},
            strategy={"matrix": {"rust": ["stable", "nightly"], "features": ["serde", "std"]}},
        ),
        "",
        ["cargo test --features std", "cargo test --features serde"],
    ),
    "a job that picks tests by name": (
        GO | workflow("go test -run TestFast ./..."),
        "go mod download",
        ["go test -run TestFast ./...", "go test ./..."],
    ),
    "a composite action, in a Gitea workflow": (
        GO
        | workflow({"uses": "./ci", "with": {"tags": "db"}}, path=".gitea/workflows/a.yaml")
        | {"ci/action.yml": "runs:\n  steps:\n    - run: go test -tags ${{ inputs.tags }} ./..."},
        "go mod download",
        ["go test -tags db ./..."],
    ),
    "projects that only CI knows": (
        {"code/api/go.mod": "", "code/web/package.json": package()}
        | workflow(
            "cd code/api && go test ./...", {"run": "npm ci\nnpm test", "working-directory": "code/web"}
        ),
        "(cd ./code/web && npm install --no-package-lock)",
        ["go test ./...", "npm test"],
    ),
    "uv": (
        PACKAGE | {"uv.lock": ""} | workflow("uv run --python 3.9 --extra cli --with six pytest"),
        "uv sync --frozen --inexact --extra cli && uv pip install -q six",
        [f"{IN_VENV}pytest"],
    ),
    "tox in a scratch folder": (
        PACKAGE
        | {
            "tox.ini": "[testenv]\nchangedir = .tox\n"
            "commands = pytest {envsitepackagesdir}/a {toxinidir}/tests"
        },
        f"{VENV} && {PIP} -e .",
        [f"{IN_VENV}pytest ./a ./tests"],
    ),
    "tox in the tests' folder": (
        PACKAGE
        | {
            "tox.ini": "[testenv]\nchangedir = tests\n"
            "setenv = A={toxinidir}\ncommands = pytest -c {toxinidir}/b"
        },
        f"{VENV} && {PIP} -e .",
        [". ../.venv/bin/activate && A=.. pytest -c ../b"],
    ),
    "nox with a folder and a variable": (
        PACKAGE
        | {
            "noxfile.py": """
                @nox.session
                def tests(session):
                    session.install(".")
                    session.env["MODE"] = "strict"
                    with session.chdir("tests"):
                        session.run("pytest")
            """
        },
        f"{VENV} && {PIP} -e .",
        [". ../.venv/bin/activate && MODE=strict pytest"],
    ),
    "Hatch's root": (
        PACKAGE | {"hatch.toml": '[envs.default.scripts]\ntest = "pytest {args:{root}/tests}"'},
        f"{VENV} && {PIP} -e .",
        [f"{IN_VENV}pytest ./tests"],
    ),
    "a file that is left out picks no tests": (
        PACKAGE | workflow("pip install .", "pytest --ignore tools/a.py"),
        f"{VENV} && {PIP} -e .",
        [f"{IN_VENV}pytest --ignore tools/a.py"],
    ),
    "a job for one of pnpm's workspaces": (
        {"package.json": "{}", "pnpm-workspace.yaml": "", "a/package.json": package()}
        | workflow("pnpm --filter a test"),
        "pnpm install --no-lockfile",
        ["pnpm --filter a test", "pnpm -r --no-bail run test"],
    ),
    "GitLab": (
        GO
        | {
            ".gitlab-ci.yml": """
                .go: {variables: {SHOP: 3.10}, before_script: [go generate ./...]}
                .steps: {script: [go test -short ./...]}
                slow: {script: [go test -tags a ./...], rules: [{if: '$CI_PIPELINE_SOURCE == "schedule"'}]}
                tagged: {script: [go test -tags old ./...], only: [tags]}
                unit:
                  extends: .go
                  script: [!reference [.steps, script]]
            """
        },
        "go mod download",
        ["SHOP=3.10 go generate ./... && SHOP=3.10 go test -short ./..."],
    ),
    "tox behind CI": (
        PACKAGE
        | workflow("pip install tox", "tox -e py,lint")
        | {
            "tox.ini": """
                [tox]
                envlist = py{311,312}-dj{4,5,main}, lint
                [base]
                deps = pytest
                [testenv]
                extras = db
                setenv = SETTINGS = {env:SETTINGS:tests.settings}
                deps =
                    {[base]deps}
                    dj4: Django<5
                    dj5: Django>=5  # The newest.
                commands = pytest {posargs:tests}
                [testenv:lint]
                skip_install = true
                deps = flake8
                setenv =
                commands = flake8 src
            """
        },
        f"{VENV} && {PIP} pytest 'Django>=5' -e '.[db]'",
        [f"{IN_VENV}SETTINGS=tests.settings pytest tests", f"{PIP} flake8 && {IN_VENV}flake8 src"],
    ),
    "tox in TOML": (
        PACKAGE
        | {"tox.toml": '[env_run_base]\ndeps = ["six"]\ncommands = [["pytest", {replace = "posargs"}]]'},
        f"{VENV} && {PIP} six -e .",
        [f"{IN_VENV}pytest"],
    ),
    "nox": (
        PACKAGE
        | {
            "noxfile.py": """
                NEEDS = ["pytest", "six"]
                @nox.session(python=ALL)
                def tests(session):
                    session.install(*NEEDS, ".")
                    session.run("pytest", *session.posargs, env={"A": "b c"})
            """
        },
        f"{VENV} && {PIP} pytest six -e .",
        [f"{IN_VENV}A='b c' pytest"],
    ),
    "Hatch": (
        PACKAGE
        | {"hatch.toml": '[envs.default]\ndependencies = ["six"]\nscripts.test = "pytest {args:tests}"'},
        f"{VENV} && {PIP} six -e .",
        [f"{IN_VENV}pytest tests"],
    ),
    "PDM": (
        PACKAGE | {"pyproject.toml": PROJECT + '[tool.pdm.dev-dependencies]\ntest = ["pytest"]\ndoc = ["x"]'},
        f"{VENV} && {PIP} pytest -e .",
        [f"{IN_VENV}python -m pytest"],
    ),
    "a justfile": (
        GO | {"justfile": "test *args:\n    go test {{args}} ./...\n\nlint:\n    go vet ./...\n"},
        "go mod download",
        ["just test", "just lint"],
    ),
    "a Makefile that installs with pip gets a virtualenv": (
        {"Makefile": "PY ?= python3\ntest:\n\t$(PY) -m pip install six\n\t$(PY) runtests.py\n"},
        VENV,
        [f"{IN_VENV}make test"],
    ),
    "a script that lints and tests": (
        {"package.json": package(scripts={"test": "npm run lint && mocha", "lint": "eslint ."})},
        "npm install --no-package-lock",
        ['PATH="$PWD/node_modules/.bin:$PATH" mocha', "npm run lint"],
    ),
    "a linter that nothing installs": (
        PACKAGE | {"Makefile": "lint:\n\tflake8\n\tblack --check .\n"},
        f"{VENV} && {PIP} -e . pytest",
        [".venv/bin/python -m pytest", f"{PIP} black flake8 && {IN_VENV}make lint"],
    ),
    "tests that only leave the special ones out": (
        PACKAGE | workflow("pytest --ignore benchmarks -m 'not e2e'", "pytest e2e"),
        f"{VENV} && {PIP} -e . pytest",
        [f"{IN_VENV}pytest --ignore benchmarks -m 'not e2e'"],
    ),
    "no tests": ({"pyproject.toml": PROJECT, "ruff.toml": ""}, f"{VENV} && {PIP} -e .", []),
    "ruff's settings alone": (
        PACKAGE | {"ruff.toml": ""},
        f"{VENV} && {PIP} -e . pytest",
        [".venv/bin/python -m pytest", f"{PIP} ruff && {IN_VENV}ruff check ."],
    ),
}


@pytest.mark.parametrize(("files", "setup", "checks"), CASES.values(), ids=CASES)
def test_the_first_plan_is_the_project_s_own(files, setup, checks):
    assert first(files) == (setup, checks)


@pytest.mark.parametrize(("files", "setup", "checks"), CASES.values(), ids=CASES)
def test_windows_line_ends_change_nothing(files, setup, checks):
    assert first({path: textwrap.dedent(text).replace("\n", "\r\n") for path, text in files.items()}) == (
        setup,
        checks,
    )


def test_plans_go_from_ci_through_task_runners_to_the_defaults():
    tasks = {"tox.ini": "[testenv]\ncommands = pytest -ra", "Makefile": "test:\n\tpytest\n"}
    (project,) = found(PACKAGE, tasks, workflow("pytest tests")).projects
    assert [plan.sources[plan.checks[0].name] for plan in project.plans] == [
        f"{CI}, job test",
        "tox.ini, environment py",
        "Makefile",
        "the defaults for Python",
    ]


@pytest.mark.parametrize(
    ("step", "files"),
    [
        ("sh ship.sh", {"ship.sh": "twine upload dist/*"}),
        ("sh ship.sh", {"ship.sh": "sh inner.sh", "inner.sh": "if true; then git push origin; fi"}),
        ("sh ship.sh", {"ship.sh": "curl -d @report https://example.com"}),
        ("sh ship.sh", {"ship.sh": "cp tool ~/bin"}),
        ("sh ship.sh", {"ship.sh": "echo a > /etc/hosts"}),
        ("sh ship.sh", {"ship.sh": 'tool --key "$SIGNING"'}),
        ("python ship.py", {"ship.py": "post(os.environ['API_TOKEN'])"}),
        ("make ship", {"Makefile": "RUN = sudo\nship: root\nroot:\n\t@$(RUN) true\n"}),
        ("npm run ship", {"package.json": json.dumps({"scripts": {"ship": "x", "postship": "npm publish"}})}),
        ("npm run ship", {"package.json": json.dumps({"scripts": {"ship": "npm i -g x"}})}),
        ("make ship", {"Makefile": "ship: push-image\npush-%:\n\tdocker push $*\n"}),
        ("just ship", {"justfile": "alias ship := all\nall:\n  twine upload x\n"}),
        ("npm run ship", scripts(ship="sh -c 'npm publish'")),
        ("npm run ship", scripts(ship="concurrently tsc npm:out", out="npm publish")),
        ("npm run ship", scripts(ship="concurrently tsc 'npm run out'", out="npm publish")),
        ("npm run ship", scripts(ship="dotenv -e .env -- npm run out", out="npm publish")),
        ("npm run ship --workspaces", SHIPPING_WORKSPACE),
        ("npm -w packages/a run ship", SHIPPING_WORKSPACE),
        ("pnpm -r ship", SHIPPING_WORKSPACE),
        ("pnpm --filter=a ship", SHIPPING_WORKSPACE),
        ("yarn workspace a ship", SHIPPING_WORKSPACE),
        ("npm run ship", SHIPPING_WORKSPACE | scripts(ship="pnpm turbo run ship")),
        ("./ship", {"ship": "\x7fELF\0"}),
        ("touch /opt/ship", {}),
        ("cp a ../ship", {}),
        ("ship --all", {}),
        ("if true; then\n  touch ship\nfi", {}),
        ({"run": "touch ship", "name": "Deploy the preview"}, {}),
        ({"run": "touch ship", "env": {"KEY": "${{ secrets.KEY }}"}}, {}),
        ({"run": "touch ship", "if": "github.ref == 'refs/heads/main'"}, {}),
    ],
)
def test_a_step_with_outside_effects_is_left_out(step, files):
    ci = workflow(
        "touch built", step, "go test -race ./...", "touch ship", env={"SIGNING": "${{ secrets.S }}"}
    )
    assert first(GO, files, ci)[1] == ["touch built && go test -race ./..."]
    assert "ship" not in everything_run(GO, files, ci)


@pytest.mark.parametrize(
    "job",
    [
        {"on": "release"},
        {"on": {"push": {"tags": ["v*"]}, "schedule": None}},
        {"on": {"pull_request": {"types": ["closed"]}}},
        {"if": "startsWith(github.ref, 'refs/tags/')"},
        {"environment": "production"},
        {"runs-on": "windows-latest"},
        {"services": {"postgres": {}}},
    ],
)
def test_only_jobs_that_judge_a_change_on_linux_are_taken(job):
    assert first(GO, workflow("go test -race ./...", **job))[1] == ["go test ./..."]


@pytest.mark.parametrize(
    ("files", "command", "reason"),
    [
        ({"Makefile": "test:\n\tsudo apt-get install bats\n\tbats .\n"}, "make test", "changes the machine"),
        (scripts(test="docker compose up -d && jest"), "npm test", "changes the machine"),
        (
            {"package.json": '{"workspaces": ["a"]}'} | scripts("a", test="jest", posttest="npm publish"),
            "npm test --workspaces --if-present",
            "publishes or deploys",
        ),
    ],
)
def test_a_default_with_outside_effects_is_named_and_not_run(files, command, reason):
    assert not everything_run(files).strip().removeprefix("npm install --no-package-lock")
    assert not detect(Files(files)).checks
    (gate,) = found(files).not_run
    assert (gate.what, gate.reason) == (command, f"It {reason}.")


@pytest.mark.parametrize("script", [{"test": "jest && codecov"}, {"test": "jest", "posttest": "npm publish"}])
def test_the_tests_of_a_script_that_also_publishes_run_alone(script):
    assert everything_run(scripts(**script)).strip() == 'PATH="$PWD/node_modules/.bin:$PATH" jest'


def test_a_test_that_is_named_after_publishing_is_run():
    assert first(scripts(test="mocha test/upload.js"))[1] == ["npm test"]


def test_tests_may_commit_in_a_repository_of_their_own():
    files = {"Makefile": "test:\n\tsh run.sh\n", "run.sh": "git config user.name a\ngit -C tmp commit -m a"}
    assert first(files)[1] == ["make test"]


UV_WORKSPACE = {
    "pyproject.toml": '[tool.uv.workspace]\nmembers = ["libs/*"]\nexclude = ["libs/old"]',
    "uv.lock": 'name = "pytest"',
    **{f"libs/{name}/pyproject.toml": PROJECT for name in ("a", "b", "untested", "old")},
    **{f"libs/{name}/tests/test_it.py": "def test_it(): ..." for name in ("a", "b")},
}


@pytest.mark.parametrize(
    "ci",
    [{}, workflow("uv run --package a pytest libs/a/tests"), workflow("uv run --directory libs/a pytest")],
)
def test_each_member_of_a_uv_workspace_is_tested_in_its_own_folder(ci):
    plan = first_plans(found(UV_WORKSPACE, ci))
    assert "--all-packages" in plan.setup
    assert {"libs/a-pytest": "libs/a", "libs/b-pytest": "libs/b"}.items() <= {
        check.name: check.dir for check in plan.checks
    }.items()
    assert len(plan.checks) == 2 + len(ci)


def test_the_root_of_a_uv_workspace_tests_what_no_member_does():
    checks = detect(Files(UV_WORKSPACE | PLAIN_TEST)).checks
    assert [check.name for check in checks] == ["pytest", "libs/a-pytest", "libs/b-pytest"]
    assert checks[0].run.endswith("pytest --ignore=libs/a --ignore=libs/b")
    at_the_root = detect(Files(UV_WORKSPACE | {"pytest.ini": ""})).checks
    assert [check.run for check in at_the_root] == ["uv run --no-sync python -m pytest"]


def test_a_monorepo_s_projects_are_found_in_their_group():
    plan = first_plans(found({"services/api/go.mod": ""}, scripts("apps/web", test="jest")))
    assert [check.dir for check in plan.checks] == ["apps/web", "services/api"]


def test_a_hook_is_judged_with_its_arguments():
    hooks = {"repos": [{"repo": "local", "hooks": [{"id": "out", "entry": "npm", "args": ["publish"]}]}]}
    assert first(GO, {".pre-commit-config.yaml": json.dumps(hooks)})[1][-1].startswith("SKIP=out ")


def test_no_job_is_taken_from_a_gitlab_deployment_on():
    jobs = {stage: {"stage": stage, "script": f"go test ./{stage}"} for stage in ("unit", "staging", "live")}
    pipeline = {".gitlab-ci.yml": json.dumps({"stages": list(jobs), **jobs})}
    assert first(GO, pipeline)[1] == ["go test ./unit"]


def test_a_gate_that_is_not_run_is_named_with_its_reason():
    hooks = {"repos": [{"repo": "local", "hooks": [{"id": "sync", "entry": "git push"}, {"id": "tidy"}]}]}
    secret = {"run": "go test ./live", "env": {"KEY": "${{ secrets.KEY }}"}}
    ci = workflow("go test ./...", secret, "npx eslint --fix .")
    plan = first_plans(found(GO, ci, {".pre-commit-config.yaml": json.dumps(hooks)}))
    assert {gate.what: gate.reason for gate in plan.not_run} == {
        "go test ./live": "It needs a secret.",
        "npx eslint --fix .": "It rewrites files.",
        "the hook sync": "It publishes or deploys.",
    }
    assert plan.checks[-1].run.startswith("SKIP=sync ") and plan.linters == ("pre-commit",)


BOMB = "a: &a [x, x]\n" + "".join(
    f"{chr(98 + n)}: &{chr(98 + n)} [{f'*{chr(97 + n)}, ' * 9}]\n" for n in range(9)
)


@pytest.mark.parametrize(
    "text",
    [
        "{",
        "[" * 5000,
        "- 1",
        "\0",
        BOMB,
        "on: push\njobs: &a {test: *a}",
        "on: [push, {a: b}]\njobs: {a: 1, b: {steps: [1, {run: [a]}], env: [], strategy: {matrix: a}}}",
        "on: push\njobs: {a: {uses: ./.github/workflows/ci.yml}}",
        "a: {extends: a, script: !reference [a, script], rules: 3}",
        "[testenv]\ncommands = {[testenv]commands}",
        "test: test\n\tmake test\nA = $(A)$(A)",
    ],
    ids=range(11),
)
def test_a_file_that_makes_no_sense_leaves_the_defaults(text):
    names = (CI, ".gitlab-ci.yml", "tox.ini", "tox.toml", "noxfile.py", "hatch.toml", "Makefile", "justfile")
    (project,) = candidates(Files(GO | dict.fromkeys((*names, ".pre-commit-config.yaml"), text))).projects
    assert project.plans[-1].checks[0].run == "go test ./..."


def test_a_script_is_split_outside_quotes_and_brackets():
    script = "a 'x; y' && (b; c) # it's\nd \\\n  e#f; g \"&&\" $#"
    assert commands_in(script) == ["a 'x; y'", "(b; c)", "d e#f", 'g "&&" $#']


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ("matrix.os == 'LINUX' && !matrix.absent", True),
        ("${{ !startsWith(matrix.os, 'lin') }}", False),
        ("steps.cache.outputs.hit != 'true'", True),
        ("needs.a.outputs.b && matrix.os != 'linux'", False),
        ("failure()", False),
        ("__import__('os')", True),
    ],
)
def test_a_condition_holds_unless_it_is_known_not_to(condition, holds):
    assert may_hold(condition, {"matrix.os": "linux"}) is holds
