"""Rewrites a project's install commands so that they install into the tree, and nowhere else."""

import json
import re
import shlex
import tomllib
from collections.abc import Iterator, Sequence

from earnest.config.detect.folder import Folder
from earnest.config.detect.node import node_setup
from earnest.config.detect.python import NEW_VIRTUALENV, PIP_INSTALL, is_package
from earnest.config.detect.recipes import operands
from earnest.config.detect.sources.pyproject import pdm_requirements
from earnest.config.detect.steps import Step, joined, option_values

_NEWER_PIP = f"{PIP_INSTALL} 'pip>=25.1'"
_UV_PIP = "uv pip install -q"
_ONLY_FOR_CI = re.compile(
    r"(pip|wheel|virtualenv|tox(-[\w-]+)?|nox|hatch|pdm|poetry|uv|pipenv|twine|codecov|coveralls)(?![\w-])",
    re.I,
)
_PIP_FILES = ("-r", "--requirement", "-c", "--constraint", "--group")
_PIP_OTHER_VALUES = ("--python", "--upgrade-strategy", "--only-binary", "--no-binary", "--progress-bar")
_PIP_ELSEWHERE = re.compile(r"-[it]$|--(target|prefix|root|(extra-)?index-url)\b")
_SELECTORS = {
    "uv": (("--extra", "--group"), ("--all-extras", "--all-groups", "--all-packages")),
    "poetry": (("--with", "--extras", "-E"), ("--all-extras", "--all-groups", "--no-root")),
}
_UV_ONE_MEMBER = re.compile(r"^--package(=.*)?$")
_NODE_FLAGS = ("--legacy-peer-deps", "--force", "--ignore-scripts", "--ignore-engines")


def python_installs(step: Step, root: Folder) -> list[str]:
    """The install commands for the step's folder. They assume a virtualenv: see `python_setup`."""
    words, folder = step.words, root.inside(step.dir)
    if words[:2] == ["uv", "sync"]:
        frozen = ["--frozen"] if folder.has("uv.lock") or root.has("uv.lock") else []
        # With every member of a workspace installed, the jobs for each can share one setup.
        wider = (
            _UV_ONE_MEMBER.sub("--all-packages", word.replace("--only-group", "--group")) for word in words
        )
        selected = _selectors(list(wider))
        return [shlex.join(["uv", "sync", *frozen, "--inexact", *selected])]
    if words[0] == "poetry":
        install = shlex.join(["poetry", "install", "--no-interaction", *_selectors(words)])
        return [install] if folder.has("poetry.lock") else [install, "rm -f poetry.lock"]
    if words[0] == "pdm":
        attached = [word[2:] for word in words if word.startswith("-G")]
        groups = ",".join(option_values(words, "-G", "-dG", "--group", "--with") + attached).split(",")
        wanted = pdm_requirements(root, step.dir, groups)
    elif "setup.py" in words or words[0] == "flit":
        wanted = ["-e", "."]
    else:
        wanted = words[words.index("install") + 1 :]
    kept = [] if any(map(_PIP_ELSEWHERE.match, wanted)) else list(_pip_arguments(wanted, step.dir, root))
    return [f"{PIP_INSTALL} {shlex.join(kept)}"] if kept else []


def python_setup(installs: Sequence[str], after: str = "") -> list[str]:
    """The install commands, after one that makes a virtualenv unless the setup in `after` already has."""
    commands = [command for command in dict.fromkeys(installs) if command not in after.split(" && ")]
    if "uv sync" in after or any(command.startswith("uv sync") for command in commands):
        # uv's virtualenv has no pip.
        commands.sort(key=lambda command: not command.startswith("uv sync"))
        return [command.replace(PIP_INSTALL, _UV_PIP) for command in commands]
    needs_groups = _NEWER_PIP not in after and any("--group" in command for command in commands)
    first = [*([] if NEW_VIRTUALENV in after else [NEW_VIRTUALENV]), *([_NEWER_PIP] if needs_groups else [])]
    return [*first, *commands]


def node_install(root: Folder, folder: str, steps: Sequence[Step]) -> tuple[str, str] | None:
    """The folder in which to install for a package, and the command. A workspace is installed at its root."""
    if not root.has(joined(folder, "package.json")):
        return None
    in_workspace = root.has("pnpm-workspace.yaml") or root.optional_manifest("package.json", json.loads).at(
        "workspaces"
    )
    place = "." if in_workspace and not any(step.dir == folder for step in steps) else folder
    command = node_setup(root.inside(place))
    # Skip steps that name packages: they swap a version for one cell of a CI matrix.
    plain = [step.words for step in steps if step.dir == place and len(operands(step.words)) <= 1]
    flags = [
        flag for flag in _NODE_FLAGS if plain and flag in plain[0] and command and plain[0][0] in command
    ]
    return (place, " ".join([command, *flags])) if command else None


def _selectors(words: list[str]) -> list[str]:
    """The flags that choose what to install. Those that choose a Python or leave things out are dropped."""
    with_value, alone = _SELECTORS[words[0]]
    pairs = [word for flag in with_value for value in option_values(words, flag) for word in (flag, value)]
    return [*pairs, *(flag for flag in alone if flag in words)]


def _pip_arguments(given: list[str], folder: str, root: Folder) -> Iterator[str]:
    words = iter(part for word in given for part in _flag_and_value(word))
    for word in words:
        if word in _PIP_FILES:
            value = next(words, "")
            if word == "--group" or root.has(joined(folder, value)):
                yield from (word, value)
        elif word in _PIP_OTHER_VALUES:
            next(words, "")
        elif word in ("--no-deps", "--no-build-isolation"):
            yield word
        elif re.search(r"\.whl\b|^(\./)?dist/", word):
            yield from ("-e", ".")
        elif word.startswith("."):
            # An editable install runs the tree's own files, so that coverage and mutants reach them.
            place = root.inside(joined(folder, word.partition("[")[0]))
            project = place.optional_manifest("pyproject.toml", tomllib.loads)
            yield from ("-e", word) if is_package(place, project) else ()
        elif not (word.startswith("-") or "$" in word or _ONLY_FOR_CI.match(word)):
            yield word


def _flag_and_value(word: str) -> list[str]:
    attached = re.fullmatch(r"(-[rce])(.+)|(--[\w-]+)=(.*)", word)
    return [part.strip() for part in attached.groups() if part] if attached else [word]
