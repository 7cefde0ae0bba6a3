"""GitHub, Gitea and Forgejo workflows: the jobs that run on Linux for a push or a pull request."""

import re
import shlex
from collections.abc import Iterator
from itertools import islice, product
from typing import Any

from msgspec.structs import replace

from earnest.config.detect.documents import Document
from earnest.config.detect.folder import Folder
from earnest.config.detect.safety import NEEDS_A_SECRET, OTHER_REPOSITORY, refusal_by_name
from earnest.config.detect.sources.expressions import Context, as_text, filled, may_hold
from earnest.config.detect.sources.yaml_files import load_yaml
from earnest.config.detect.steps import Job, Step, joined, script_steps

_WORKFLOW = re.compile(r"\.(github|gitea|forgejo)/workflows/[^/]+\.ya?ml")
_OTHER_SYSTEM = re.compile(r"windows|macos|darwin|\b(win|mac|osx)\b", re.IGNORECASE)
_UNSTABLE = re.compile(
    r"nightly|beta|pypy|graalpy|canary|\b(main|master|dev|next|pre|tip|min\w*|lowest|\d\.\d+t)\b"
)
_SECRET = re.compile(r"\bsecrets\.|\bgithub\.token\b")
_WORKSPACE = "${{ github.workspace }}"
_EVENTS = {"pull_request": "refs/pull/1/merge", "push": "refs/heads/topic"}
# The commands that these actions run, with their inputs and those inputs' defaults.
_ACTIONS: dict[str, tuple[str, dict[str, str]]] = {
    "actions-rs/cargo": ("cargo {command} {args}", {"command": "", "args": ""}),
    "golangci/golangci-lint-action": ("golangci-lint run {args}", {"args": ""}),
    "astral-sh/ruff-action": ("uvx ruff {args} {src}", {"args": "check", "src": "."}),
    "chartboost/ruff-action": ("uvx ruff {args} {src}", {"args": "check", "src": "."}),
    "psf/black": ("uvx black {options} {src}", {"options": "--check --diff", "src": "."}),
}
_MOST_COMBINATIONS = 256
_MOST_VARIANTS = 8
_DEEPEST_USE = 3


def workflow_jobs(root: Folder) -> Iterator[Job]:
    for path in sorted(filter(_WORKFLOW.fullmatch, root.paths)):
        workflow = root.optional_manifest(path, load_yaml)
        if events := _events(workflow):
            yield from _jobs(root, path, workflow, events, {}, 0)


def _events(workflow: Document) -> list[Context]:
    triggers = workflow.table("on") or dict.fromkeys(workflow.strings("on"))
    push = Document(triggers).table("push")
    if "tags" in push and not {"branches", "branches-ignore"} & push.keys():
        del triggers["push"]
    if Document(triggers).strings("pull_request", "types") == ["closed"]:
        del triggers["pull_request"]
    return [
        {"github.event_name": event, "github.ref": ref, "runner.os": "Linux"}
        for event, ref in _EVENTS.items()
        if event in triggers
    ]


def _jobs(
    root: Folder, path: str, workflow: Document, events: list[Context], inputs: Context, depth: int
) -> Iterator[Job]:
    for name, content in workflow.table("jobs").items():
        job = Document(content)
        event = next((event for event in events if may_hold(job.at("if"), event)), None)
        if event is None or job.at("environment") or refusal_by_name(f"{name} {job.text('name')}"):
            continue
        variants: list[Job] = []
        for matrix in _combinations(job.table("strategy", "matrix")):
            context = {**event, **inputs, **matrix}
            if _OTHER_SYSTEM.search(filled(job.at("runs-on"), context)) or len(variants) >= _MOST_VARIANTS:
                continue
            used = job.text("uses").removeprefix("./")
            if root.has(used) and depth < _DEEPEST_USE:
                called = root.optional_manifest(used, load_yaml)
                given = _inputs(called.table("on", "workflow_call", "inputs"), job, context)
                yield from _jobs(root, used, called, events, given, depth + 1)
                break
            variant = _job(root, path, name, workflow, job, context)
            variants += [variant] if variant not in variants else []
        yield from variants


def _combinations(matrix: dict[str, Any]) -> list[Context]:
    """A matrix's combinations, except unreleased versions. Reversed, since the last tend to be newest."""
    axes = {name: values for name, values in matrix.items() if isinstance(values, list) and values}
    included = [row for row in axes.pop("include", []) if isinstance(row, dict)]
    excluded = [row for row in axes.pop("exclude", []) if isinstance(row, dict)]
    choices = islice(product(*(values[::-1] for values in axes.values())), _MOST_COMBINATIONS)
    rows = [dict(zip(axes, values, strict=True)) for values in choices] if axes else []
    rows = [row for row in rows if not any(_agrees(row, other) for other in excluded)]
    extra = []
    for addition in included:
        matching = [row for row in rows if _agrees(addition, {name: row[name] for name in axes})]
        extra += [] if matching else [addition]
        for row in matching:
            row.update(addition)
    usable = (row for row in [*rows, *extra] if not _UNSTABLE.search(" ".join(map(as_text, row.values()))))
    return [dict(_flattened("matrix", row)) for row in usable] if rows or extra else [{}]


def _agrees(one: dict[str, Any], other: dict[str, Any]) -> bool:
    return all(one[name] == other[name] for name in one.keys() & other.keys())


def _flattened(prefix: str, table: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        yield f"{prefix}.{name}", value
        if isinstance(value, dict):
            yield from ((f"{prefix}.{name}.{key}", inner) for key, inner in value.items())


def _inputs(declared: dict[str, Any], caller: Document, context: Context) -> Context:
    values = {name: Document(spec).at("default") for name, spec in declared.items()} | caller.table("with")
    texts = {f"inputs.{name}": filled(value, context) for name, value in values.items()}
    return {name: False if text == "false" else text for name, text in texts.items()}


def _job(root: Folder, path: str, name: str, workflow: Document, job: Document, context: Context) -> Job:
    source = f"{path}, job {name}"
    if used := job.text("uses"):
        return Job(name, (Step(used, source, refusal=OTHER_REPOSITORY),))
    env = {key: filled(value, context) for key, value in (workflow.table("env") | job.table("env")).items()}
    context = {**context, **dict(_flattened("env", env))}
    folder = ("defaults", "run", "working-directory")
    start = Step("", source, _folder(job.text(*folder) or workflow.text(*folder), job, context), _quoted(env))
    if services := job.table("services"):
        start = replace(start, refusal=f"needs {', '.join(services)}, which [[services]] can provide")
    elif re.search(r"rust-toolchain@(nightly|miri)|'toolchain': 'nightly", str(job.at("steps"))[:100_000]):
        start = replace(start, refusal="needs a nightly toolchain")
    elif filled(job.at("continue-on-error"), context) == "true":
        return Job(name, ())
    steps = tuple(_steps(root, job, start, context, {}, 0))
    return Job(name, steps, tuple(key for key, value in env.items() if _SECRET.search(value)))


def _steps(
    root: Folder, job: Document, start: Step, context: Context, exported: dict[str, str], depth: int
) -> Iterator[Step]:
    for step in map(Document, job.items("steps")):
        if not may_hold(step.at("if"), context) or filled(step.at("continue-on-error"), context) == "true":
            continue
        env = {key: filled(value, context) for key, value in step.table("env").items()}
        script = filled(step.at("run") or _command_of_action(step), context)
        refusal = NEEDS_A_SECRET if _SECRET.search(" ".join([script, *env.values()])) else ""
        refusal = start.refusal or refusal or refusal_by_name(step.text("name"))
        here = replace(start, env=start.env | _quoted(env), refusal=refusal)
        if folder := step.text("working-directory"):
            here = replace(here, dir=_folder(folder, job, context))
        if step.text("uses").startswith("./") and depth < _DEEPEST_USE:
            paths = (joined(step.text("uses"), name) for name in ("action.yml", "action.yaml"))
            action = root.optional_manifest(next(filter(root.has, paths), ""), load_yaml)
            inner = {**context, **_inputs(action.table("inputs"), step, context)}
            yield from _steps(root, Document(action.at("runs")), here, inner, exported, depth + 1)
        elif step.text("shell").split(" ")[0] in ("", "bash", "sh"):
            script = re.sub(rf"{re.escape(_WORKSPACE)}|\$GITHUB_WORKSPACE", _way_to_root(here.dir), script)
            yield from script_steps(script, here, root, exported)


def _command_of_action(step: Document) -> str:
    command, defaults = _ACTIONS.get(step.text("uses").partition("@")[0], ("", {}))
    return command.format_map(defaults | step.table("with"))


def _folder(named: str, job: Document, context: Context) -> str:
    """A working directory as a path from the repository's root, wherever the job checks that out."""
    checkouts = (Document(step) for step in job.items("steps"))
    own = (
        step for step in checkouts if "/checkout@" in step.text("uses") and not step.at("with", "repository")
    )
    place = next((step.text("with", "path") for step in own), "")
    return joined(".", filled(named.removeprefix(place).replace(_WORKSPACE, "").lstrip("/"), context))


def _way_to_root(folder: str) -> str:
    return "." if folder == "." else "/".join(".." for _ in folder.split("/"))


def _quoted(env: dict[str, str]) -> dict[str, str]:
    return {
        name: '"$PWD"'.join(shlex.quote(part) if part else "" for part in value.split(_WORKSPACE))
        for name, value in env.items()
    }
