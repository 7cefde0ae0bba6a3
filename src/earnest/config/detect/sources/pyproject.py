"""The environments and scripts of Hatch and PDM. They become pip commands, so neither has to be installed."""

import re
import shlex
import tomllib
from collections.abc import Iterator

from msgspec.structs import replace

from earnest.config.detect.documents import Document
from earnest.config.detect.folder import Folder
from earnest.config.detect.python import python
from earnest.config.detect.steps import Job, Step, joined, script_steps

_ARGUMENTS = re.compile(r"\{args(?::([^}]*))?\}")
_ROOT = re.compile(r"\{root(:real)?\}")
_HATCH_TEST = {"dependencies": ["pytest", "pytest-mock"], "scripts": {"test": "pytest"}}
_DEEPEST = 4


def hatch_jobs(root: Folder, folder: str) -> Iterator[Job]:
    """A job for each Hatch script, named `environment:script`."""
    path = joined(folder, "hatch.toml")
    environments = root.optional_manifest(path, tomllib.loads).table("envs")
    if not environments:
        path, environments = _pyproject_path(folder), _pyproject(root, folder).table("tool", "hatch", "envs")
    for name, own in environments.items():
        inherited = _HATCH_TEST if name == "hatch-test" else Document(environments).table("default")
        settings = Document(({} if Document(own).at("detached") else inherited) | Document(own).table())
        env = {key: shlex.quote(str(value)) for key, value in settings.table("env-vars").items()}
        start = Step("", f"{path}, Hatch's environment {name}", folder, env)
        scripts = {key: settings.strings("scripts", key) for key in settings.table("scripts")}
        install = start.running("pip", "install", *_hatch_requirements(settings))
        for script in scripts:
            yield Job(f"{name}:{script}", (install, *_script(root, script, scripts, start, _DEEPEST)))
        if name in ("default", "test") and "test" not in scripts and settings.strings("dependencies"):
            yield Job(f"{name}:test", (install, *_usual_tests(root, start)))


def _hatch_requirements(settings: Document) -> list[str]:
    wanted = [*settings.strings("dependencies"), *settings.strings("extra-dependencies")]
    wanted += [f"--group={group}" for group in settings.strings("dependency-groups")]
    if settings.at("skip-install") or settings.at("detached"):
        return wanted
    features = ",".join(settings.strings("features"))
    return [*wanted, "-e", f".[{features}]" if features else "."]


def pdm_jobs(root: Folder, folder: str) -> Iterator[Job]:
    """A job for each PDM script."""
    pdm = Document(_pyproject(root, folder).at("tool", "pdm"))
    scripts = {name: _pdm_commands(Document(script)) for name, script in pdm.table("scripts").items()}
    for name in scripts:
        variables = pdm.table("scripts", "_", "env") | pdm.table("scripts", name, "env")
        env = {key: shlex.quote(str(value)) for key, value in variables.items()}
        start = Step("pdm install", f"{_pyproject_path(folder)}, PDM's script {name}", folder, env)
        yield Job(name, (start, *_script(root, name, scripts, start, _DEEPEST)))
    if pdm.table("dev-dependencies") and "test" not in scripts:
        install = Step("pdm install", f"{_pyproject_path(folder)}, PDM's dev-dependencies", folder)
        yield Job("test", (install, *_usual_tests(root, install)))


def pdm_requirements(root: Folder, folder: str, groups: list[str]) -> list[str]:
    """The arguments of `pip install` for `pdm install`, which takes every development group."""
    project = _pyproject(root, folder)
    development = Document(project.at("tool", "pdm", "dev-dependencies"))
    declared = [*development.table(), *project.table("dependency-groups")]
    chosen = [name for name in declared if name in groups or not re.search("doc|release|bench", name)]
    extras = [
        name for name in project.table("project", "optional-dependencies") if {name, ":all"} & {*groups}
    ]
    wanted = [line for name in chosen for line in development.strings(name) if not line.startswith("-e")]
    wanted += [f"--group={name}" for name in chosen if name in project.table("dependency-groups")]
    if project.at("tool", "pdm", "distribution") is False:
        return [*wanted, *project.strings("project", "dependencies")]
    return [*wanted, "-e", f".[{','.join(extras)}]" if extras else "."]


def _usual_tests(root: Folder, start: Step) -> list[Step]:
    checks = python(root.inside(start.dir), pip_only=True).checks
    return [replace(start, command=check.run.removeprefix(".venv/bin/")) for check in checks]


def _pdm_commands(script: Document) -> list[str]:
    if isinstance(script.at("cmd"), list):
        return [shlex.join(script.strings("cmd"))]
    return script.strings() or script.strings("cmd") or script.strings("shell") or script.strings("composite")


def _script(
    root: Folder, name: str, scripts: dict[str, list[str]], start: Step, depth: int
) -> Iterator[Step]:
    text = "\n".join(line for line in scripts[name] if not line.startswith("-"))
    text = _ROOT.sub(".", text)
    for step in script_steps(_ARGUMENTS.sub(lambda found: found[1] or "", text), start, root, {}):
        called, _, arguments = step.command.partition(" ")
        if called in scripts and called != name and depth:
            for inner in _script(root, called, scripts, step, depth - 1):
                yield replace(inner, command=f"{inner.command} {arguments}".strip())
        else:
            yield step


def _pyproject_path(folder: str) -> str:
    return joined(folder, "pyproject.toml")


def _pyproject(root: Folder, folder: str) -> Document:
    return root.optional_manifest(_pyproject_path(folder), tomllib.loads)
