"""Judges a change by anyone, for `earnest verify` and the Python API."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from earnest.config.layers import file_layer, settings_of, toml_layer
from earnest.config.load import FILE_NAME, parse_settings, user_file
from earnest.config.schema import Check, Settings
from earnest.core.evidence import Evidence
from earnest.engine.context import launcher_for
from earnest.errors import EarnestError
from earnest.evidence.commit_range import commit_range
from earnest.evidence.config import check_config_for
from earnest.evidence.verifier import Verifier
from earnest.git.repository import Repository


async def verify_change(
    repository: Repository,
    own: Settings,
    overrides: Mapping[str, Any],
    head: str,
    commands: Sequence[str],
    setup: str | None,
    fresh: bool,
    say: Callable[[str], None],
) -> Evidence:
    """The checkout's settings say what the machine allows; the base's say how the change is judged.

    Of the caller's `overrides`, which `own` already holds, two also win over the base's settings.
    """
    if not all(map(str.strip, commands)):
        raise EarnestError("--check is empty.", "Give it a shell command, such as 'python -m pytest'.")
    span = await commit_range(repository, own.run.base, head, own.forge.remote)
    settings = await _settings_at(repository, span.base)
    flags = [word for run in commands for word in ("--check", run)]
    given = overrides.get("evidence", {})
    asked = {key: getattr(own.evidence, key) for key in ("require", "mutation_budget") if key in given}
    if asked.get("require") == "none" != settings.evidence.require:
        flags += ["--require", "none"]  # The verifier's command names only what is not the default.
    settings = replace(settings, evidence=replace(settings.evidence, **asked))
    if commands:
        settings = replace(settings, checks=tuple(Check(run, run) for run in dict.fromkeys(commands)))
    if setup is not None:
        settings = replace(settings, workspace=replace(settings.workspace, setup=setup))
        flags += ["--setup", setup]
    rules = await check_config_for(settings, repository, span.base)
    if not commands and own.checks not in (None, rules.checks):
        say(f"The checks are those of the base, not those of your {FILE_NAME}. To run others, use --check.")
    if setup is None and own.workspace.setup not in (None, rules.setup):
        say(f"Setup is that of the base, not that of your {FILE_NAME}. To run another, use --setup.")
    if (own.workspace.copy, own.evidence) != (settings.workspace.copy, settings.evidence):
        say(f"`copy` and [evidence] are those of the base, not those of your {FILE_NAME}.")
    if (
        head == "HEAD"
        and (await repository.git.attempt("status", "--porcelain", "--untracked-files=no")).text
    ):
        say("Your uncommitted changes are not part of what is verified.")
    announced = []

    def announce(tree: str) -> None:
        announced.append(tree)
        say(f"Checking {tree}…")

    verifier = Verifier(repository, rules, launcher_for(repository, own), fresh=fresh, announce=announce)
    evidence = await verifier.verify(span.base, span.head)
    if not announced and not all(check.passed for check in evidence.checks):
        say("The checks' results are those of an earlier run. If you have mended the machine, add --fresh.")
    return replace(evidence, reproduce=f"{evidence.reproduce} {shlex.join(flags)}".rstrip())


async def _settings_at(repository: Repository, commit: str) -> Settings:
    layers = [file_layer(user_file())]
    committed = await repository.git.attempt("cat-file", "blob", f"{commit}:{FILE_NAME}")
    if committed.ok:
        name = f"{FILE_NAME} of the base, {commit[:12]}"
        parse_settings(committed.raw, name)  # Refuses a file with problems.
        layers.append(toml_layer(committed.raw, name))
    return settings_of(layers)
