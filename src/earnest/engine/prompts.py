"""Fills in a phase's prompt: the packaged template, or the user's."""

import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from earnest.agents.catalog import CATALOG
from earnest.config.schema import Executor
from earnest.core.phases import Phase
from earnest.errors import EarnestError
from earnest.text.encoding import decode_text


def delimited(text: object, label: str) -> str:
    """Wraps untrusted text in a tag. The tag holds the text's own hash, so the text cannot close it."""
    body = str(text).strip("\n")
    tag = f"{label}-{hashlib.sha256(body.encode(errors='replace')).hexdigest()[:8]}"
    return f"<{tag}>\n{body}\n</{tag}>"


@cache
def _templates() -> jinja2.Environment:
    # Sandboxed, since a repository's own templates need no `earnest trust`.
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    templates = ImmutableSandboxedEnvironment(
        loader=jinja2.PackageLoader("earnest", "prompts"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
        optimized=False,  # Optimising takes longer than it saves on a few renders.
    )
    templates.filters["data"] = delimited
    return templates


def template_for(phase: Phase, executor: Executor) -> jinja2.Template:
    own = dict(phase.harness_prompts).get(executor.harness, phase.prompt)
    if own is None:
        return _templates().get_template(f"{phase.announced_as or phase.name}.md")
    try:
        return _templates().from_string(decode_text(Path(own).read_bytes(), own))
    except OSError as error:
        raise EarnestError(f"{own} cannot be read: {error.strerror}.", "Put the template back.") from error
    except jinja2.TemplateSyntaxError as error:
        raise EarnestError(f"{own}, line {error.lineno}: {error.message}", "Mend the template.") from error


def render_prompt(phase: Phase, executor: Executor, facts: Mapping[str, Any]) -> str:
    """Renders the phase's template inside `frame.md`, which adds the issue and the result's format."""
    about_executor = {
        "contract": executor.contract,
        "isolated": executor.isolated,
        "reads_files": CATALOG[executor.harness].reads_files,
        "opens_files": CATALOG[executor.harness].opens_files,
        "has_shell": phase.has_shell and CATALOG[executor.harness].has_shell,
    }
    values = {**facts, **about_executor, "phase": phase}
    template = template_for(phase, executor)
    try:
        task = template.render(values)
        return _templates().get_template("frame.md").render(values, task=task.strip())
    except Exception as error:  # A template's expressions can raise anything.
        raise EarnestError(
            f"The prompt of {phase.name} cannot be filled in: {error}.",
            f"Mend the template. It can use: {', '.join(sorted(values))}.",
        ) from error
