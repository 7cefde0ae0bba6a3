"""Turns a job into what Earnest can run of it: each test or linter, with what must come before it."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from msgspec.structs import replace

from earnest.config.detect.expand import ON_PATH
from earnest.config.detect.folder import Folder
from earnest.config.detect.installs import node_install, python_installs, python_setup
from earnest.config.detect.kinds import Purpose, purpose_of
from earnest.config.detect.python import PIP_INSTALL, python
from earnest.config.detect.recipes import operands, reached_from, script_path
from earnest.config.detect.safety import OTHER_REPOSITORY, program_refusal, refusal, usable_variables
from earnest.config.detect.steps import Job, Step, joined, words_of
from earnest.config.detect.tools import (
    linters_among,
    python_packages_of,
    rewrites_files,
    selection_of,
    stacks_used,
)
from earnest.core.record import Record

_SPECIAL = re.compile(
    r"\b(e2e|browsers?|playwright|cypress|karma|selenium|wasm|miri|fuzz|bench(marks?)?|downstream|nightly"
    r"|android|ios|deno|stress|smoke|msrv|min(imal|imum)?|valgrind|sanitizers?|codspeed|docs?)\b"
    r"|--target[ =]|cargo hack|--benches",
    re.IGNORECASE,
)
_LEAVES_OUT = re.compile(r"--(ignore|exclude|deselect|skip)[\w-]*[= ]\S+|\bnot \w+|--doc\b")
_PICKS_TESTS = re.compile(
    r"^pytest .*(-[km] (?!not )|\.py\b)|^go test .*-run\b"
    r"|^cargo test (\w|.*(-p|--package|--lib|--doc|--test) ?)"
)
_PICKS_A_WORKSPACE = re.compile(
    r"(npm .*-w|(npm|pnpm|yarn|bun)\b.* (-F|--filter|(--)?workspace))[= ][^\s*]+(\s|$)"
)
_LEAVES_OUT_A_PATH = re.compile(r" --(ignore|deselect)[\w-]*[= ]\S+")


class Suite(Record, frozen=True):
    """One command that tests or lints."""

    job: str
    step: Step
    purpose: Purpose
    run: str = ""
    """The command to run in the step's folder, with its variables and the builds before it."""
    setup: tuple[str, ...] = ()
    """The setup commands, to run from the root."""
    python: tuple[str, ...] | None = None
    """What its job installs in the virtualenv of the step's folder. None if it uses none."""
    setup_source: str = ""
    refusal: str = ""
    tools: tuple[str, ...] = ()
    """The linters that it leads to."""
    is_narrow: bool = False
    """Whether it picks some of the tests by name, mark or package."""

    @property
    def identity(self) -> tuple[str, str]:
        return self.step.dir, selection_of(self.step.command)


class _Virtualenv(Record, frozen=True):
    folder: str = "."
    commands: tuple[str, ...] = ()
    """The commands that make and fill the virtualenv. Empty if the machine's Python will do."""
    installs: tuple[str, ...] | None = None
    """The install commands that the job asked for. None if anything else fills the virtualenv."""


Earlier = Sequence[tuple[Step, Purpose]]


def suites_of(job: Job, root: Folder) -> Iterator[Suite]:
    """The job's tests and linters, each with the steps before it. Steps after the last one are dropped."""
    before: list[tuple[Step, Purpose]] = []
    for step in job.steps:
        purpose = purpose_of(step, root)
        if step.refusal == OTHER_REPOSITORY and re.search("test|ci|lint", step.command + job.name):
            yield Suite(job.name, step, Purpose("lint"), refusal=step.refusal)
        elif purpose.kind in ("test", "lint"):
            tools = linters_among(reached_from(root, step.dir, step.command))
            reason = _refusal(job, step, purpose, root)
            suite = Suite(
                job.name, step, purpose, refusal=reason, tools=tools, is_narrow=_is_narrow(step, root)
            )
            yield suite if reason else _runnable(suite, job, before, root)
        elif purpose.kind != "other" and not _refusal(job, step, purpose, root):
            before.append((step, purpose))


def in_folder(folder: str, command: str, start: str = ".") -> str:
    """`command`, run in `folder` by a shell that is in `start`."""
    return command if folder == start else f"(cd {_path_from(start, folder)} && {command})"


def _is_narrow(step: Step, root: Folder) -> bool:
    selection = _LEAVES_OUT_A_PATH.sub("", selection_of(step.command))
    paths = operands(words_of(selection)) if selection.startswith("pytest ") else []
    folders = (str(folder) for path in map(PurePosixPath, paths) for folder in (path, *path.parents[:-1]))
    in_a_member = any(
        root.has(joined(step.dir, f"{name}/pyproject.toml")) for name in folders if name[0] != "."
    )
    return bool(in_a_member or _PICKS_TESTS.search(selection) or _PICKS_A_WORKSPACE.match(step.command))


def _path_from(start: str, path: str) -> str:
    relative = posixpath.relpath(f"/{path}", f"/{start}")
    return shlex.quote(relative if relative.startswith(".") else f"./{relative}")


def _refusal(job: Job, step: Step, purpose: Purpose, root: Folder) -> str:
    if not root.has_folder(step.dir):
        return "runs in a folder that is not in the repository"
    if purpose.kind == "install" and not purpose.name:
        return step.refusal  # Earnest writes its own command for an installer.
    reached = reached_from(root, step.dir, step.command)
    script = script_path(root, step.dir, step.words) or ""
    is_program = purpose.kind in ("install", "build") and script.endswith((".py", "js", ".ts"))
    if is_program and (reason := program_refusal(root.optional_text(script))):
        return reason
    if purpose.kind == "lint" and rewrites_files(reached):
        return "rewrites files"
    described = f"{job.name} {step.command if purpose.kind == 'test' else ''}"
    is_special = purpose.kind in ("test", "lint") and _SPECIAL.search(
        _LEAVES_OUT.sub("", described).replace("_", " ")
    )
    return refusal(step, reached, job.secrets) or (
        "is for a special platform or purpose" if is_special else ""
    )


def _runnable(suite: Suite, job: Job, before: Earlier, root: Folder) -> Suite:
    step = suite.step
    builds = [
        earlier for earlier, its in before if its.kind == "build" and _is_needed(earlier, suite.purpose)
    ]
    scripts = [earlier for earlier, its in before if its.kind == "install" and its.name]
    steps = [*scripts, *builds, step]
    stacks = [stacks_used(reached_from(root, one.dir, one.command)) for one in steps]
    stacks[-1].add(suite.purpose.stack)
    packages = [one.dir for one, used in zip(steps, stacks, strict=True) if "node" in used]
    installs = filter(None, (node_install(root, folder, _installers(before, "node")) for folder in packages))
    setup = [in_folder(*install) for install in dict.fromkeys(installs)]
    venv = _Virtualenv()
    if any("python" in used for used in stacks):
        venv = _virtualenv(root, steps, _installers(before, "python"), bool(scripts))
    if venv.installs == () and suite.purpose.kind == "lint" and (packages := python_packages_of(suite.tools)):
        # The job does not install its linters, and the default setup covers only the tests.
        venv = replace(venv, installs=(f"{PIP_INSTALL} {' '.join(packages)}",))
    setup += [in_folder(venv.folder, " && ".join(venv.commands))] if venv.commands else []

    def script(start: str, parts: Sequence[Step]) -> str:
        # A uv workspace has one virtualenv, at its root.
        is_shared = root.has("uv.lock") and "uv sync" in "".join(venv.commands)
        activate = _path_from(start, f"{'.' if is_shared else venv.folder}/.venv/bin/activate")
        commands = [in_folder(part.dir, _command(part, job, bool(venv.commands)), start) for part in parts]
        return " && ".join([f". {activate}", *commands] if venv.commands else commands)

    return replace(
        suite,
        run=script(step.dir, [*builds, step]),
        setup=(*setup, f"({script('.', scripts)})") if scripts else tuple(setup),
        python=venv.installs if venv.folder == step.dir and not scripts else None,
        setup_source=next((earlier.source for earlier, its in before if its.kind == "install"), ""),
    )


def _installers(before: Earlier, stack: str) -> list[Step]:
    return [step for step, purpose in before if purpose == Purpose("install", stack)]


def _is_needed(build: Step, purpose: Purpose) -> bool:
    """Whether a check needs the build. `cargo test` builds itself, and linters reuse the tests' build."""
    return purpose.kind == "test" and not (
        purpose.stack == "rust" and build.command.startswith("cargo build")
    )


def _virtualenv(
    root: Folder, steps: Sequence[Step], installers: Sequence[Step], has_script: bool
) -> _Virtualenv:
    folder = installers[-1].dir if installers else steps[-1].dir
    installs = [command for one in installers if one.dir == folder for command in python_installs(one, root)]
    if installs:
        return _Virtualenv(folder, tuple(python_setup(installs)), tuple(installs))
    if not has_script and (usual := python(root.inside(folder)).setup):
        return _Virtualenv(folder, (usual,), ())
    # Without a virtualenv, pip would install into the user's own Python, and `python` might not exist.
    reached = " ".join(command for one in steps for command in reached_from(root, one.dir, one.command))
    is_needed = re.search(r"\bpip3?\b|setup\.py|\bpython\s", reached.removeprefix("python "))
    return _Virtualenv(folder, tuple(python_setup([])) if is_needed else ())


def _command(step: Step, job: Job, has_virtualenv: bool) -> str:
    env = usable_variables(step.env, job.secrets)
    if env.pop(ON_PATH, None) is not None:
        env["PATH"] = '"$PWD/node_modules/.bin:$PATH"'
    command = re.sub(r"^(\./)?\.?venv/bin/", "", step.command) if has_virtualenv else step.command
    command = re.sub(r"^python[\d.]* ", "python " if has_virtualenv else "python3 ", command)
    return " ".join([*(f"{name}={value}" for name, value in env.items()), command])
