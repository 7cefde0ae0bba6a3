"""Whether a repository is ready for `earnest run`: each thing that it needs, with any fix."""

import re
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from earnest.agents.roster import Roster
from earnest.agents.trial import require_working
from earnest.app.live_trial import try_live
from earnest.app.settings import load_run_settings
from earnest.config.detect.plan import first_plans
from earnest.config.phases import registry
from earnest.config.schema import Executor
from earnest.config.subproject import in_project_at
from earnest.core.allowlist import CLOSE_NETWORK, OPEN_NETWORK
from earnest.core.issue import Issue
from earnest.core.job import Job
from earnest.engine.context import RunContext, open_context
from earnest.engine.preflight import require_servable
from earnest.engine.push_check import require_push_access
from earnest.errors import EarnestError
from earnest.evidence import diagnosis
from earnest.evidence.config import CheckConfig
from earnest.evidence.git_hooks import HOOKS_ARE_OFF, unrun_hooks
from earnest.evidence.plan_choice import choose_plan
from earnest.evidence.verifier import Verifier
from earnest.git.cli import Git
from earnest.git.repository import Repository
from earnest.system.sandbox import Unavailable, find_bubblewrap

_OLDEST_GIT = (2, 38)


@dataclass(frozen=True)
class Diagnosis:
    """One line of `earnest doctor`."""

    name: str
    status: Literal["ok", "warning", "problem"]
    detail: str
    fix: str = ""


async def diagnose(
    folder: Path, run_checks: bool, notify: Callable[[str], None], live: bool = False
) -> list[Diagnosis]:
    """Runs each diagnosis, skipping those that depend on something broken. Only `live` calls a model."""
    found = [await _examined("git", _git(folder))]
    try:
        repository = Repository.containing(folder)
        settings = load_run_settings(repository, in_project_at(folder), notify, needs_agent=False)
    except EarnestError as error:
        return [*found, Diagnosis("repository", "problem", error.cause, error.fix)]
    async with open_context(repository, settings, notify) as context:
        for name, examination in (
            ("journal", _journal(context)),
            ("agent", _agent(context, live)),
            ("sandbox", _sandbox(context)),
            ("network", _network(context)),
            ("forge", _forge(context)),
            ("checks", _checks(context, run_checks, notify)),
        ):
            found.append(await _examined(name, examination))
        if live and all(each.status != "problem" for each in found if each.name in ("agent", "sandbox")):
            for executor in _executors(context):
                notify(f"Calling {executor.id}…")
                found.append(await _examined(f"live {executor.id}", _live(context, executor)))
    return found


@dataclass(frozen=True)
class _Warning:
    detail: str
    fix: str


async def _examined(name: str, examination: Awaitable[str | _Warning]) -> Diagnosis:
    try:
        outcome = await examination
    except EarnestError as error:
        return Diagnosis(name, "problem", error.cause, error.fix)
    if isinstance(outcome, _Warning):
        return Diagnosis(name, "warning", outcome.detail, outcome.fix)
    return Diagnosis(name, "ok", outcome)


async def _git(folder: Path) -> str:
    version = await Git(folder).text("version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        raise EarnestError(f"{version} is too old.", "Install git {}.{} or later.".format(*_OLDEST_GIT))
    return version


async def _journal(context: RunContext) -> str:
    database = context.journal.database
    faults = [row[0] for row in database.rows("PRAGMA quick_check") if row[0] != "ok"]
    if faults:
        raise database.damaged(faults[0])
    return "sound" if database.path.exists() else "none yet"


def _executors(context: RunContext) -> tuple[Executor, ...]:
    return load_run_settings(context.repository, {}, lambda _: None).executors


async def _agent(context: RunContext, live: bool) -> str:
    settings, executors = context.settings, _executors(context)
    any_job = Job(Issue("", ""), "", settings.run, registry(settings).phases)
    require_servable(Roster(executors, settings.run.concurrency), any_job)
    for executor in executors:
        await require_working(executor, context.launcher, fresh=True)
    named = ", ".join(f"{executor.id} ({executor.harness})" for executor in executors)
    return named if live else f"{named}; --live tries the sign-in"


async def _live(context: RunContext, executor: Executor) -> str | _Warning:
    result = await try_live(context, executor)
    cost = f"{result.usage.tokens:,} tokens" + (
        f", ${result.usage.cost_usd:.2f}" if result.usage.cost_usd else ""
    )
    if result.ran_a_command is False:
        return _Warning(f"It answered, but did not run the command ({cost}).", f"See why in {result.log}.")
    return f"{'ran a command and ' if result.ran_a_command else ''}gave a valid result ({cost})"


async def _sandbox(context: RunContext) -> str | _Warning:
    if context.settings.run.sandbox == "off":
        return _Warning("It is switched off.", 'Take `sandbox = "off"` out of [run].')
    if (unprotected := context.launcher.protection()) and isinstance(found := find_bubblewrap(), Unavailable):
        return _Warning(unprotected, found.fix)
    return "bubblewrap works"


async def _network(context: RunContext) -> str | _Warning:
    if context.launcher.network == "open":
        return _Warning(OPEN_NETWORK, CLOSE_NETWORK)
    context.launcher.protection()  # Raises if the allowlist cannot be enforced.
    return ", ".join(["only the model's API", "the package registries", *context.launcher.allow])


async def _forge(context: RunContext) -> str | _Warning:
    remote = context.remote
    if not (await remote.git.attempt("remote", "get-url", "--", remote.name)).ok:
        return _Warning(f"There is no remote `{remote.name}`.", "Issue files work without one.")
    forge = await context.forge()
    access = await forge.access()
    if access.may_push is False:
        raise EarnestError(
            f"{access.account} may not push to {access.project}.",
            "Use a token with write access, or name your fork's remote as `push_remote` under [forge].",
        )
    base = await context.bases.tip(await context.bases.default_name(uses_remote=True), uses_remote=True)
    await require_push_access(context, base, fresh=True)
    return f"{access.project} on {forge.kind}, as {access.account or 'an application'}"


async def _checks(context: RunContext, run: bool, notify: Callable[[str], None]) -> str | _Warning:
    base = await context.bases.get(await context.bases.default_name(uses_remote=False), uses_remote=False)
    repository, launcher, rules, started = context.repository, context.launcher, base.rules, time.time()
    if rules.candidates:
        rules = rules.with_plan(first_plans(rules.candidates))
    if not rules.checks:
        return _Warning(
            "None was found, so every pull request will be a draft.", "Add [[checks]] to earnest.toml."
        )
    hooks = await unrun_hooks(repository, base.commit, rules.checks)
    if not run:
        return _described(rules, "(not run)", hooks)
    notify(f"Running the checks on {base.name}; --quick leaves that out.")
    # This tests the machine, so cached results must not be used.
    rules = await choose_plan(base.rules, repository, launcher, base.commit, fresh=True, since=started)
    verifier = Verifier(repository, rules, launcher, fresh=True, since=started)
    baseline = await verifier.baseline(base.commit)
    if baseline.setup_failure:
        raise EarnestError(baseline.setup_failure)
    if baseline.red_checks:
        red = ", ".join((*baseline.red_checks, *baseline.failing_tests[:5]))
        logs = [check.log for check in await verifier.check_results(base.commit) if check.log]
        diagnoses = (diagnosis.diagnose(Path(log), repository.root) for log in logs)
        advice = "".join(f"{found.cause}\n{found.fix}\n" for found in diagnoses if found.fix)
        detail = f"Red on a clean checkout of {base.name}: {red}."
        detail = "\n".join([detail, *_origins(rules, hooks)])
        return _Warning(detail, f"{advice}The output is in {', '.join(logs)}")
    return _described(rules, f"(green on {base.name})", hooks)


def _described(rules: CheckConfig, status: str, hooks: Sequence[str]) -> str:
    listed = "; ".join(check.name if rules.plan else f"{check.name}: {check.run}" for check in rules.checks)
    return "\n".join([f"{listed} {status}", *_origins(rules, hooks)])


def _origins(rules: CheckConfig, hooks: Sequence[str]) -> Iterator[str]:
    """Where each detected command came from, and what is not run."""
    if plan := rules.plan:
        if plan.setup:
            yield f"setup, from {plan.setup_source}: {plan.setup}"
        yield from (f"{check.name}, from {plan.sources[check.name]}: {check.run}" for check in plan.checks)
        yield from (f"Not run: {gate.what}, from {gate.source}. {gate.reason}" for gate in plan.not_run)
    yield from (f"Not run: {hook}. {HOOKS_ARE_OFF}" for hook in hooks)
