"""Which checks judge an issue. Once it has some, they get weaker only when the user says so."""

import msgspec
from msgspec.structs import replace

from earnest.config.schema import Check
from earnest.core.job import Job, JobChecks
from earnest.core.record import digest
from earnest.core.state import State
from earnest.engine.bases import Base
from earnest.engine.context import RunContext
from earnest.errors import EarnestError
from earnest.evidence.config import CheckConfig, check_config_for

_HOW_TO_ACCEPT = "`earnest run {} --force` accepts the new ones."


async def with_checks(context: RunContext, job: Job, force: bool) -> Job:
    base = await context.bases.get(job.base, job.issue.uses_remote)
    history = context.journal.history(job.issue.id)
    rules = base.rules
    if not (force or history.is_empty or history.state.job.imported_from):
        rules = await _for_stored_issue(context, base, history.state)
    checks = JobChecks(msgspec.to_builtins(rules), digest(base.rules), base.origin)
    return replace(job, rules=digest(rules), checks=checks)


async def _for_stored_issue(context: RunContext, base: Base, state: State) -> CheckConfig:
    job = state.job
    if digest(base.rules) == job.rules:
        return base.rules
    if digest(defaults := _without_candidates(base.rules)) == job.rules:
        return defaults
    if job.checks is None:
        if earlier := _as_last_run(base, state):
            return earlier
        _refuse_if_swapped(base, state)
        return base.rules
    if await _are_accepted(context, base, job, job.checks):
        return base.rules
    kept = stored_checks(job)
    if base.rules.is_weaker_than(kept):
        context.notify_once(
            f"#{job.issue.id} keeps the checks that it had, since this checkout now gives fewer or others. "
            + _HOW_TO_ACCEPT.format(job.issue.path or job.issue.id)
        )
    return kept


async def _are_accepted(context: RunContext, base: Base, job: Job, stored: JobChecks) -> bool:
    if digest(base.rules) == stored.offered:
        return False
    before, now = stored.origin, base.origin
    if now.settings != before.settings:
        return now.was_edited_since(before) or not base.rules.is_weaker_than(stored_checks(job))
    # The detected checks differ. Accept that if the project changed, but not if only Earnest was upgraded.
    if now.base_commit == before.base_commit or not await context.repository.commit_of(before.base_commit):
        return False
    earlier = await check_config_for(base.settings, context.repository, before.base_commit)
    return job.rules in (digest(earlier), digest(_without_candidates(earlier)))


def _without_candidates(rules: CheckConfig) -> CheckConfig:
    """Only the defaults, as in release 0.1.0. An issue keeps those until their inputs change."""
    return replace(rules, candidates=None)


def _as_last_run(base: Base, state: State) -> CheckConfig | None:
    """For an issue of release 0.1.0: the checks that it last ran, if the defaults have changed since."""
    evidence = state.judgements.evidence
    if base.settings.checks is not None or evidence is None or evidence.base != base.origin.base_commit:
        return None
    checks = tuple(Check(check.name, check.command) for check in evidence.checks)
    guesses = (replace(base.rules, setup=s, checks=checks, candidates=None) for s in (base.rules.setup, ""))
    return next((rules for rules in guesses if digest(rules) == state.job.rules), None)


def stored_checks(job: Job) -> CheckConfig:
    assert job.checks
    rules = msgspec.convert(job.checks.config, CheckConfig)
    if digest(rules) != job.rules:  # The journal masks secrets.
        raise EarnestError(
            f"The checks of #{job.issue.id} have changed, and its own were not stored: they held a secret.",
            f"Bring its settings back. {_HOW_TO_ACCEPT.format(job.issue.path or job.issue.id)}",
        )
    return rules


def _refuse_if_swapped(base: Base, state: State) -> None:
    """Refuses another branch's checks for an issue of release 0.1.0, which stored none to fall back on."""
    origin, evidence, issue = base.origin, state.judgements.evidence, state.job.issue
    from_another_branch = origin.branch != base.name and origin.file == origin.committed != origin.in_base
    commands = {check.run for check in base.rules.checks}
    still_run = evidence is not None and all(check.command in commands for check in evidence.checks)
    if from_another_branch and not still_run:
        raise EarnestError(
            f"This checkout's earnest.toml gives other checks than those that #{issue.id} had.",
            f"Switch back to the earlier branch. {_HOW_TO_ACCEPT.format(issue.path or issue.id)}",
        )
