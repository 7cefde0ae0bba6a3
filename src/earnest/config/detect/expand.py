"""Replaces the steps that only start other steps, such as `tox` and `uv run`, by what they start."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from earnest.config.detect.folder import Folder
from earnest.config.detect.kinds import purpose_of
from earnest.config.detect.recipes import NODE_MANAGERS, operands, package_scripts, reached_from, tasks_named
from earnest.config.detect.safety import default_refusal
from earnest.config.detect.sources.nox import nox_jobs
from earnest.config.detect.sources.pyproject import hatch_jobs, pdm_jobs
from earnest.config.detect.sources.tox import read_tox
from earnest.config.detect.steps import Job, Step, joined, option_values, script_steps, words_of

_UV_VALUE = (
    r"--(?:group|only-group|no-group|extra|with|with-requirements|python|package|resolution|from|spec"
    r"|directory|project|env-file)|-[pw]"
)
_WRAPPER = re.compile(
    rf"(?P<by>uv run|uvx|uv tool run|pipx run|poetry run|pdm run)(?P<flags>(?: +(?:(?:{_UV_VALUE}) +"
    r"(?:\$\{\{.*?\}\}|\S+)|-(?!m )\S+))*) +(?P<command>.+)"
)
_NEEDLESS = re.compile(
    r"^(time|xvfb-run( -a)?) |^python[\d.]* -\w*m (?=(tox|nox|hatch)\b)|\s*(2>&1\s*)?\| *tee .*"
)
_TASK_RUNNERS = ("tox", "nox", "hatch")
_DEEPEST = 4

ON_PATH = "NODE_BIN"
"""Among a step's variables, marks a part of a package script: it needs node_modules/.bin on PATH."""


def expanded(job: Job, root: Folder) -> list[Job]:
    """The job, then one for each environment of a task runner that it starts."""
    own: list[Step] = []
    started = []
    for step in (part for given in job.steps for part in _unwrapped(given, root)):
        environments = _environments(step, root)
        if environments is None:
            own += _script_parts(step, root, _DEEPEST)
        for environment in environments or ():
            # What the job installed was for the task runner, whose environments have their own.
            builds = [earlier for earlier in own if purpose_of(earlier, root).kind == "build"]
            inner = [
                replace(part, env=step.env | part.env, refusal=step.refusal or part.refusal)
                for inner_step in environment.steps
                for part in _unwrapped(inner_step, root)
            ]
            started.append(Job(f"{job.name} {environment.name}", (*builds, *inner), job.secrets))
    return [replace(job, steps=tuple(own)), *started]


def _unwrapped(step: Step, root: Folder) -> Iterator[Step]:
    command = re.sub(r"^cargo \+(stable|[\d.]+) ", "cargo ", _NEEDLESS.sub("", step.command))
    wrapper = _WRAPPER.fullmatch(command)
    if not wrapper:
        yield replace(step, command=command)
        return
    by, flags = wrapper["by"], words_of(wrapper["flags"])
    step = replace(step, dir=joined(step.dir, "".join(option_values(flags, "--directory")[:1])))
    inner = replace(step, command=_NEEDLESS.sub("", re.sub("^-m ", "python -m ", wrapper["command"])))
    tool, _, arguments = inner.command.partition(" ")
    name = re.split(r"[@=\[]", tool.strip("'\""))[0]
    if name in _TASK_RUNNERS:
        yield replace(inner, command=f"{name} {arguments}".strip())
        return
    scripts = {job.name: job for job in pdm_jobs(root, step.dir)} if by == "pdm run" else {}
    if tool in scripts:
        yield from (replace(s, env=step.env | s.env, refusal=step.refusal) for s in scripts[tool].steps[1:])
        return
    wanted = option_values(flags, "--with", "-w", "--from", "--spec")
    wanted += [f"-r{file}" for file in option_values(flags, "--with-requirements")]
    if by in ("uvx", "uv tool run", "pipx run"):
        wanted.append(tool.strip("'\"").removesuffix("@latest").replace("@", "=="))
        inner = replace(inner, command=f"{name} {arguments}".strip())
    elif by == "uv run" and "--no-sync" not in flags:
        project = joined(step.dir, "".join(option_values(flags, "--project")[:1]))
        yield replace(step, dir=project).running("uv", "sync", *flags)
    if wanted:
        yield step.running("pip", "install", *wanted)
    yield replace(inner, command=f"python {inner.command}") if tool.endswith(".py") else inner


def _environments(step: Step, root: Folder) -> list[Job] | None:
    """A job for each tox, nox or Hatch environment that the step starts. None if it starts no task runner."""
    words = step.words
    if words[:1] == ["tox"] and (tox := read_tox(root, step.dir)):
        attached = [word[2:] for word in words if re.match(r"-e\w", word)]
        asked = option_values(words, "-e", "--env") + attached or words_of(step.env.get("TOXENV", ""))
        names = [name for value in asked for name in value.split(",") if name] or ["py"]
        return [tox.job(name) for name in dict.fromkeys(map(tox.resolve, names))]
    if words[:1] == ["nox"]:
        asked = [re.split(r"-[\d$]|\(", word)[0] for word in operands(words)] or ["test", "tests", "lint"]
        return [job for job in nox_jobs(root, step.dir) if job.name in asked]
    if words[:2] in (["hatch", "run"], ["hatch", "test"]):
        script = next((word for word in operands(words)[1:] if not word.startswith("+")), "")
        names = ["hatch-test:test"] if words[1] == "test" else [script, f"default:{script}"]
        return [job for job in hatch_jobs(root, step.dir) if job.name in names]
    return None


def _script_parts(step: Step, root: Folder, depth: int) -> list[Step]:
    """Splits a script such as `lint && test` or `test && upload`, so that its tests can run alone."""
    words, scripts = step.words, package_scripts(root, step.dir)
    is_plain = words and words[0] in NODE_MANAGERS and len(words) == 2 + ("run" in words)
    name = "".join(tasks_named(words))
    if not (depth and is_plain and name in scripts and purpose_of(step, root).kind == "test"):
        return [step]
    script = " && ".join(filter(None, (scripts.get(hook + name) for hook in ("pre", "", "post"))))
    start = replace(step, source=f"{joined(step.dir, 'package.json')}, script {name}")
    parts = [
        part if tasks_named(part.words) and part.words[0] in NODE_MANAGERS else _with_node_bin(part)
        for direct in script_steps(script, start, root, {})
        for part in _script_parts(direct, root, depth - 1)
    ]
    kinds = [purpose_of(part, root).kind for part in parts]
    is_mixed = "lint" in kinds or default_refusal(reached_from(root, step.dir, step.command))
    # What comes before the tests may prepare them, and must not be lost.
    if not is_mixed or "test" not in kinds or "other" in kinds[: kinds.index("test")]:
        return [step]
    return [step] if any(part.refusal for part in parts) or "npm_" in script else parts


def _with_node_bin(step: Step) -> Step:
    return replace(step, env=step.env | {ON_PATH: "1"})
