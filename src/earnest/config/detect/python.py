"""Python projects: uv, poetry and pip. Each tree gets a virtualenv of its own, so it tests its own code."""

import posixpath
import re
import shlex
import tomllib
from collections.abc import Iterable
from pathlib import PurePosixPath

from earnest.config.detect.documents import Document, load_ini
from earnest.config.detect.folder import Detected, Folder
from earnest.config.schema import Check
from earnest.errors import EarnestError

_FOR_TESTING = ("dev", "develop", "development", "test", "tests", "testing")
_PURPOSE = f"({'|'.join(_FOR_TESTING)})"
_REQUIREMENTS = re.compile(
    rf"(requirements([-_./]{_PURPOSE})?|{_PURPOSE}[-_/]requirements|requirements/(base|common))\.txt"
)
_TEST_FILE = re.compile(r"(.*/)?(test_[^/]*|[^/]*_test|tests)\.py")
_PYTEST_STYLE = re.compile(r"^((async )?def test|class Test\w*:|(import|from) pytest)", re.MULTILINE)
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_FILES_SAMPLED = 20

_PYTHON = ".venv/bin/python"
_UV_PYTHON = "uv run --no-sync python"
# Before Python 3.13 a virtualenv does not tell git to ignore it.
NEW_VIRTUALENV = "python3 -m venv .venv && echo '*' > .venv/.gitignore"
PIP_INSTALL = f"{_PYTHON} -m pip install -q"


def python(folder: Folder, pip_only: bool = False) -> Detected:
    """Detects a Python project. `pip_only` is for a machine that lacks the project's own installer."""
    requirements = sorted(path for path in folder.paths if _REQUIREMENTS.fullmatch(path))
    tests = sorted(path for path in folder.paths if _TEST_FILE.fullmatch(path))
    project = folder.manifest("pyproject.toml", tomllib.loads)
    declared = is_package(folder, project) or project.at("tool", "poetry") or project.at("dependency-groups")
    if not (declared or requirements or folder.has("uv.lock", "manage.py")):
        # Deeper tests may belong to a project of their own.
        tests = [path for path in tests if "/" not in path or path.startswith(("test/", "tests/"))]
        if not tests:
            return Detected()
    named = "pytest" in "".join(map(folder.text, [*_MANIFESTS, "tox.ini", *requirements]))
    pytest = named or _written_for_pytest(folder, tests)

    if folder.has("uv.lock") and not pip_only:
        setup, interpreter = _with_uv(folder, project, pytest), _UV_PYTHON
    elif (folder.has("poetry.lock") or project.at("tool", "poetry")) and not pip_only:
        setup, interpreter = _with_poetry(folder, project, pytest), "poetry run python"
    elif wanted := _for_pip(folder, project, requirements, pytest):
        setup, interpreter = _with_pip(wanted), _PYTHON
    else:
        setup, interpreter = "", "python3"

    if pytest and interpreter == _UV_PYTHON and (members := _tested_members(folder, project, tests)):
        return Detected(setup, _for_each_member(members, tests))
    if pytest:
        return Detected(setup, (Check("pytest", f"{interpreter} -m pytest"),))
    return Detected(setup or None, (_without_pytest(folder, tests, interpreter),) if tests else ())


def is_package(folder: Folder, project: Document) -> bool:
    return folder.has("setup.py") or bool(project.at("build-system") or project.at("project"))


def _tested_members(folder: Folder, project: Document, tests: list[str]) -> list[str]:
    """The members of a uv workspace that have tests. Empty if pytest is set up to run from the root."""
    if project.at("tool", "pytest") is not None or folder.has("pytest.ini"):
        return []

    def is_among(name: str, key: str) -> bool:
        patterns = project.strings("tool", "uv", "workspace", key)
        return any(
            PurePosixPath(f"/{name}").match(posixpath.normpath(f"/{one}")) for one in patterns if one != "."
        )

    projects = sorted(posixpath.dirname(path) for path in folder.paths if path.endswith("/pyproject.toml"))
    members = (name for name in projects if is_among(name, "members") and not is_among(name, "exclude"))
    return [name for name in members if any(test.startswith(f"{name}/") for test in tests)]


def _for_each_member(members: list[str], tests: list[str]) -> tuple[Check, ...]:
    """One run would ignore the members' settings, and load only one of two test files of the same name."""
    run = f"{_UV_PYTHON} -m pytest"
    checks = tuple(Check("pytest", run, name) for name in members)
    if all(test.startswith(tuple(f"{name}/" for name in members)) for test in tests):
        return checks
    return (Check("pytest", f"{run} {shlex.join(f'--ignore={name}' for name in members)}"), *checks)


def _written_for_pytest(folder: Folder, tests: list[str]) -> bool:
    """Whether any test file is in pytest's style, whose plain functions unittest would silently skip."""
    if folder.has("pytest.ini", "conftest.py", "tests/conftest.py"):
        return True
    return any(_shows_pytest(folder, path) for path in tests[:_FILES_SAMPLED])


def _shows_pytest(folder: Folder, path: str) -> bool:
    try:
        return bool(_PYTEST_STYLE.search(folder.text(path)))
    except EarnestError:
        return False  # It may be in a legacy encoding; let the other files decide.


def _without_pytest(folder: Folder, tests: list[str], interpreter: str) -> Check:
    if folder.has("manage.py"):
        return Check("django", f"{interpreter} manage.py test")
    inner = [name for name in folder.subfolders if folder.has(f"{name}/manage.py")]
    if len(inner) == 1 and all(path.startswith(f"{inner[0]}/") for path in tests):
        return Check("django", f"{interpreter} {shlex.join([f'{inner[0]}/manage.py', 'test', inner[0]])}")
    command = f"{interpreter} -m unittest discover"
    # Discovery does not enter a folder that is not a package.
    for name in ("tests", "test"):
        if any(path.startswith(f"{name}/") for path in tests) and not folder.has(f"{name}/__init__.py"):
            command += f" -s {name}"
            break
    if any(path.endswith("_test.py") for path in tests):
        command += " -p '*test*.py'"
    return Check("unittest", command)


def _for_testing(names: Iterable[str]) -> list[str]:
    present = set(names)
    return [name for name in _FOR_TESTING if name in present]


def _each(flag: str, values: Iterable[str]) -> list[str]:
    return [word for value in values for word in (flag, value)]


def _extras(folder: Folder, project: Document) -> list[str]:
    names = [*project.table("project", "optional-dependencies"), *project.table("tool", "poetry", "extras")]
    names += re.findall(r"""["'](\w+)["']\s*:""", folder.text("setup.py").partition("extras_require")[2])
    return _for_testing([*names, *folder.manifest("setup.cfg", load_ini).table("options.extras_require")])


def _lacks_pytest(lock: str) -> bool:
    return 'name = "pytest"' not in lock


def _with_uv(folder: Folder, project: Document, pytest: bool) -> str:
    words = ["uv", "sync", "--frozen"]
    if project.at("tool", "uv", "workspace") is not None:
        words.append("--all-packages")
    words += _each("--extra", _for_testing(project.table("project", "optional-dependencies")))
    words += _each("--group", (g for g in _for_testing(project.table("dependency-groups")) if g != "dev"))
    unlocked = pytest and _lacks_pytest(folder.text("uv.lock"))
    return shlex.join(words) + (" && uv pip install pytest" if unlocked else "")


def _with_poetry(folder: Folder, project: Document, pytest: bool) -> str:
    groups = project.table("tool", "poetry", "group")
    optional = [name for name in _for_testing(groups) if Document(groups).at(name, "optional")]
    words = ["poetry", "install", "--no-interaction", *_each("--with", optional)]
    steps = [NEW_VIRTUALENV, shlex.join([*words, *_each("--extras", _extras(folder, project))])]
    if not folder.has("poetry.lock"):
        steps.append("rm -f poetry.lock")
    if pytest and _lacks_pytest(folder.text("poetry.lock")):
        steps.append(f"{PIP_INSTALL} pytest")
    return " && ".join(steps)


def _for_pip(folder: Folder, project: Document, requirements: list[str], pytest: bool) -> list[str]:
    """The arguments of `pip install`."""
    wanted = _each("-r", requirements)
    if is_package(folder, project):
        extras = ",".join(_extras(folder, project))
        wanted += ["-e", f".[{extras}]" if extras else "."]
    wanted += _each("--group", _for_testing(project.table("dependency-groups")))
    # Once a file of requirements has hashes, pip refuses anything without them.
    listed = any(re.search(r"^pytest\b(?!-)", folder.text(path), re.MULTILINE) for path in requirements)
    return [*wanted, "pytest"] if pytest and not listed else wanted


def _with_pip(wanted: list[str]) -> str:
    newer_pip = [f"{PIP_INSTALL} 'pip>=25.1'"] if "--group" in wanted else []
    return " && ".join([NEW_VIRTUALENV, *newer_pip, f"{PIP_INSTALL} {shlex.join(wanted)}"])
