"""Judges a change by anyone, for `earnest verify` and the Python API."""

import shlex
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from earnest.config.load import FILE_NAME
from earnest.config.schema import Check, Settings
from earnest.core.evidence import Evidence
from earnest.engine.context import launcher_for
from earnest.errors import EarnestError
from earnest.evidence.commit_range import commit_range
from earnest.evidence.committed_settings import settings_at
from earnest.evidence.config import CheckConfig, check_config_for
from earnest.evidence.plan_choice import choose_plan
from earnest.evidence.verifier import Verifier
from earnest.git.refs import BaseBranch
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
    given_rules: str | None = None,
) -> Evidence:
    """Verifies a change. The checkout's settings limit the machine; the base's say how to judge.

    `own` already includes the caller's `overrides`. Of those, `require` and `mutation_budget` also win over
    the base's settings.
    """
    if not all(map(str.strip, commands)):
        raise EarnestError("--check is empty.", "Give it a shell command, such as 'python -m pytest'.")
    if given_rules is not None and (commands or setup is not None):
        raise EarnestError("--rules names the checks and setup itself.", "Leave out --check and --setup.")
    span = await commit_range(repository, own.run.base, head, own.forge.remote)
    settings = await settings_at(repository, span.base, own.run.project)
    flags = [word for run in commands for word in ("--check", run)]
    flags += ["--project", own.run.project] if own.run.project else []
    given = overrides.get("evidence", {})
    asked = {key: getattr(own.evidence, key) for key in ("require", "mutation_budget") if key in given}
    if asked.get("require") == "none" != settings.evidence.require:
        flags += ["--require", "none"]  # The verifier's command omits defaults.
    settings = replace(settings, evidence=replace(settings.evidence, **asked))
    if commands:
        settings = replace(settings, checks=tuple(Check(run, run) for run in dict.fromkeys(commands)))
    if setup is not None:
        settings = replace(settings, workspace=replace(settings.workspace, setup=setup))
        flags += ["--setup", setup]
    if given_rules is None:
        rules = await check_config_for(settings, repository, span.base)
        for difference in _differences(own, settings, rules, bool(commands), setup is not None):
            say(difference)
    else:
        rules = _parsed(given_rules)
        flags += ["--rules", given_rules]
    if (
        head == "HEAD"
        and (await repository.git.attempt("status", "--porcelain", "--untracked-files=no")).text
    ):
        say("Your uncommitted changes are not part of what is verified.")
    announced = []

    def announce(tree: str) -> None:
        announced.append(tree)
        say(f"Checking {tree}…")

    launcher, started = launcher_for(repository, own), time.time()
    rules = await choose_plan(
        rules, repository, launcher, span.base, fresh=fresh, since=started, announce=announce
    )
    branch = BaseBranch(own.forge.remote, span.base_name)
    verifier = Verifier(
        repository, rules, launcher, fresh=fresh, since=started, announce=announce, base_branch=branch
    )
    evidence = await verifier.verify(span.base, span.head)
    if not announced and not all(check.passed for check in evidence.checks):
        say("The checks' results are those of an earlier run. If you have mended the machine, add --fresh.")
    return replace(evidence, reproduce=f"{evidence.reproduce} {shlex.join(flags)}".rstrip())


def _differences(
    own: Settings, used: Settings, rules: CheckConfig, has_checks: bool, has_setup: bool
) -> Iterator[str]:
    if not has_checks and own.checks not in (None, rules.checks):
        yield (
            f"The checks are those of the base, not those of your {FILE_NAME}. To run others, use --check."
        )
    if not has_setup and own.workspace.setup not in (None, rules.setup):
        yield (f"Setup is that of the base, not that of your {FILE_NAME}. To run another, use --setup.")
    if (own.workspace.copy, own.evidence) != (used.workspace.copy, used.evidence):
        yield (f"`copy` and [evidence] are those of the base, not those of your {FILE_NAME}.")


def _parsed(rules: str) -> CheckConfig:
    try:
        return msgspec.json.decode(rules, type=CheckConfig)
    except msgspec.DecodeError as error:
        raise EarnestError(f"--rules cannot be read: {error}.", "Copy it whole from the report.") from error
