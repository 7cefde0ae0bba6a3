"""GitLab's pipeline: the jobs that run by themselves for a branch or a merge request."""

import re
import shlex
from collections.abc import Iterator
from itertools import dropwhile
from typing import Any

from earnest.config.detect.documents import Document
from earnest.config.detect.folder import Folder
from earnest.config.detect.safety import NEEDS_A_SECRET, refusal_by_name
from earnest.config.detect.sources.expressions import as_text, may_hold
from earnest.config.detect.sources.yaml_files import load_yaml
from earnest.config.detect.steps import Job, Step, script_steps

_FILE = ".gitlab-ci.yml"
_NOT_JOBS = {"default", "include", "stages", "variables", "workflow", "image", "services", "cache"}
_ON_BRANCHES = {"branches", "merge_requests", "pushes"}
_EVERY_PIPELINE = {"CI_COMMIT_TAG": "", "CI_DEFAULT_BRANCH": "main"}
_PIPELINES = (
    {**_EVERY_PIPELINE, "CI_PIPELINE_SOURCE": "merge_request_event", "CI_COMMIT_BRANCH": ""},
    {
        **_EVERY_PIPELINE,
        "CI_PIPELINE_SOURCE": "push",
        "CI_COMMIT_BRANCH": "topic",
        "CI_COMMIT_REF_NAME": "topic",
    },
)
_DEPLOYS = re.compile(r"deploy.*|staging|prod(uction)?", re.IGNORECASE)
_DEEPEST = 5


def gitlab_jobs(root: Folder) -> Iterator[Job]:
    pipeline = _with_includes(root)
    inherited = {key: pipeline.at(key) for key in ("before_script", "services")} | pipeline.table("default")
    late = _stages_from_deployment_on(pipeline)
    for name in pipeline.table():
        if name in _NOT_JOBS or name.startswith("."):
            continue
        job = Document(inherited | _extended(pipeline, name, _DEEPEST))
        ships = job.at("environment") or job.at("release") or name == "pages" or job.text("stage") in late
        if ships or refusal_by_name(f"{name} {job.text('stage')}") or not _runs_for_a_change(job):
            continue
        variables = pipeline.table("variables") | job.table("variables")
        env = {key: _quoted(Document(value).at("value") or value) for key, value in variables.items()}
        lines = _lines(pipeline, [job.at("before_script"), job.at("script")], _DEEPEST)
        start = Step("", f"{_FILE}, job {name}", env=env, refusal=_refusal(job))
        yield Job(
            name, tuple(script_steps("\n".join(lines).replace("$CI_PROJECT_DIR", "."), start, root, {}))
        )


def _stages_from_deployment_on(pipeline: Document) -> list[str]:
    """Tests in these stages are aimed at what was deployed."""
    stages = pipeline.strings("stages")
    return list(dropwhile(lambda stage: not _DEPLOYS.fullmatch(stage), stages))


def _with_includes(root: Folder) -> Document:
    own = root.optional_manifest(_FILE, load_yaml)
    included: dict[str, Any] = {}
    for entry in own.items("include"):
        path = entry if isinstance(entry, str) else Document(entry).text("local")
        included |= root.optional_manifest(path.lstrip("/"), load_yaml).table()
    return Document(included | own.table())


def _extended(pipeline: Document, name: str, depth: int) -> dict[str, Any]:
    parents = pipeline.strings(name, "extends")[:_DEEPEST] if depth else []
    merged: dict[str, Any] = {}
    for layer in [*(_extended(pipeline, parent, depth - 1) for parent in parents), pipeline.table(name)]:
        variables = Document(merged).table("variables") | Document(layer).table("variables")
        merged |= layer | {"variables": variables}
    return merged


def _runs_for_a_change(job: Document) -> bool:
    only = job.strings("only") or job.strings("only", "refs")
    if job.text("when") in ("manual", "never", "on_failure") or job.at("allow_failure") is True:
        return False
    if only and _ON_BRANCHES.isdisjoint(only):
        return False
    rules = [Document(rule) for rule in job.items("rules")]
    return not rules or any(_is_chosen(rules, pipeline) for pipeline in _PIPELINES)


def _is_chosen(rules: list[Document], variables: dict[str, str]) -> bool:
    """Whether `rules` make the job run automatically. The first rule that matches decides."""
    for rule in rules:
        condition = rule.text("if").replace("$", "").replace('"', "'")
        if not condition or may_hold(condition, variables):
            return rule.text("when") not in ("manual", "never")
    return False


def _refusal(job: Document) -> str:
    if job.at("secrets") or job.at("id_tokens"):
        return NEEDS_A_SECRET
    services = [Document(entry).text("name") or as_text(entry) for entry in job.items("services")]
    return f"needs {', '.join(services)}, which [[services]] can provide" if services else ""


def _lines(pipeline: Document, script: object, depth: int) -> Iterator[str]:
    if isinstance(script, str):
        yield script
    elif isinstance(script, tuple) and depth:  # `!reference [.template, script]`
        yield from _lines(pipeline, pipeline.at(*map(str, script)), depth - 1)
    elif isinstance(script, list) and depth:
        for part in script:
            yield from _lines(pipeline, part, depth - 1)


def _quoted(value: object) -> str:
    text = re.sub(r"\$\{?CI_PROJECT_DIR\}?", "$PWD", as_text(value))
    return f'"{text}"' if "$" in text and '"' not in text else shlex.quote(text)
