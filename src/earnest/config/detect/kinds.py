"""Tells what a step is for: it installs, builds, tests or lints, or is of no use to Earnest."""

import re
from typing import Literal

from earnest.config.detect import tools
from earnest.config.detect.folder import Folder
from earnest.config.detect.recipes import NODE_MANAGERS, operands, reached_from, script_path, tasks_named
from earnest.config.detect.steps import Step, words_of
from earnest.core.record import Record

Kind = Literal["install", "build", "test", "lint", "other"]

_HOLDS_NOTHING_BACK = re.compile(r"\|\||\s--(version|help|exit-zero)\b")
_BUILD_TOOLS = re.compile(
    r"(cp|mv|ln|mkdir|touch|chmod|cmake|protoc|msgfmt|pybabel|tsc|maturin develop|go generate|cargo build"
    r"|django-admin compilemessages)\b"
)
_DIRECT: dict[Kind, tools.Table] = {"test": tools.RUNNERS, "lint": tools.LINTERS}
# By the words in the name of a task or a script. The first that matches counts.
_TASK_KINDS: dict[Kind, re.Pattern[str]] = {
    "other": re.compile(
        r"\b(docs?|bench\w*|fuzz\w*|watch|fix|clean|serve|start|runserver|dev|dist|package|pack|size|audit"
        r"|report|examples?|add|remove|update|upgrade|version|config|cache|ls|list|why|info|view|dlx|store"
        r"|set|dedupe|prune|migrate|seed|reset|drop|flush|loaddata|db)\b"
    ),
    "lint": re.compile(
        r"lint|\b(type.?check\w*|types|typing|mypy|vet|clippy|style|tsc)\b"
        r"|(format|fmt|prettier).check|check.(format|fmt)"
    ),
    "test": re.compile(r"(\b|run|unit)tests?\b|\b(spec|unit)\b"),
    "install": re.compile(r"\b(install|deps|dependencies|requirements|bootstrap|setup|venv|init)\b"),
}


class Purpose(Record, frozen=True):
    """What a step is for."""

    kind: Kind
    stack: str = ""
    """python, node, go or rust. Empty where the command does not tell."""
    name: str = ""
    """The name for a check that runs the step. Empty for a known installer."""


def purpose_of(step: Step, root: Folder) -> Purpose:
    words, reached = step.words, reached_from(root, step.dir, step.command)
    if not words or _HOLDS_NOTHING_BACK.search(step.command):
        return Purpose("other")
    if installer := tools.first_tool(tools.INSTALLERS, [step.command]):
        return Purpose("install", installer.stack)
    bare = [tools.bare(command) for command in reached]
    runner, linter = tools.first_tool(tools.RUNNERS, bare), tools.first_tool(tools.LINTERS, bare)
    tool = runner or linter or tools.first_tool(tools.PROGRAMS, reached)
    stack = tool.stack if tool else ""
    for kind, table in _DIRECT.items():
        if direct := tools.first_tool(table, bare[:1]):
            return Purpose(kind, direct.stack, _slug(direct.name or f"{direct.stack} {kind}"))
    # `coverage run test.py` starts a script too.
    started = ["python", *words_of(bare[0])] if "coverage run" in step.command else words
    if script := script_path(root, step.dir, started):
        name = script.rpartition("/")[2].partition(".")[0]
        described = "build" if "build_ext" in words else " ".join([script, *operands(started)[1:2]])
    elif (tasks := tasks_named(words)) or words[0] == "make":
        name = described = " ".join([words[0], *tasks[-1:]])
        stack = "node" if words[0] in NODE_MANAGERS and not runner else stack
    else:
        return Purpose("build" if _BUILD_TOOLS.match(bare[0]) else "other", stack)
    return Purpose(_kind_of_task(described.replace("_", " "), bool(runner), bool(linter)), stack, _slug(name))


def _kind_of_task(name: str, runs_tests: bool, lints: bool) -> Kind:
    named = next((kind for kind, pattern in _TASK_KINDS.items() if pattern.search(name)), None)
    if named in ("other", "install"):
        return named
    if runs_tests or (named == "test" and not lints):
        return "test"
    if re.search(r"\b(build|compile|generate)\b", name) and named is None:
        return "build"
    if lints or named == "lint" or re.search(r"\b(check|verify|validate)\b", name):
        return "lint"
    return "other" if re.search(r"\b(format|fmt|cov\w*)\b", name) else "build"


def _slug(text: str) -> str:
    return "-".join(dict.fromkeys(re.findall(r"\w+", text)))
