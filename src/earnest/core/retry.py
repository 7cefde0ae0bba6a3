"""What follows a failure: another attempt, a wait, or an ending."""

from earnest.core.failures import RETRY_POLICIES, Failure
from earnest.core.options import Options
from earnest.core.phases import Phase
from earnest.core.state import Attempts, State
from earnest.core.steps import Ending, Wait
from earnest.core.usage import Usage

MAX_HANDOVERS = 2
MAX_WINDOW_WAITS = 2
MAX_IDLE_RESUMES = 2
WAKE_MARGIN = 60
"""Seconds to wait past a limit's reset time, since providers' clocks and ours differ."""
UNKNOWN_RESET = 600


def after_failure(
    attempts: Attempts, options: Options, phase: Phase | None, waits: list[float]
) -> Wait | Ending | None:
    """The wait or ending that follows a failure, or None to make the next attempt now."""
    failed = attempts.failed
    if failed is None or attempts.waited:
        return None
    if failed.replaceable and attempts.handovers <= MAX_HANDOVERS:
        return None
    failure, policy = failed.failure, RETRY_POLICIES[failed.failure.kind]
    tried = attempts.counts.get(failure.kind, 0)
    if not failed.replaceable and tried <= len(policy.pauses) and _may_retry(failure, options, phase):
        until = max(attempts.failed_at + policy.pauses[tried - 1], failure.resets_at or 0)
        return Wait(until) if until > attempts.failed_at else None
    if not policy.lifts:
        return _ending(failure, phase)

    wake = (failure.resets_at or attempts.failed_at + UNKNOWN_RESET) + WAKE_MARGIN
    affordable = sum(waits) + wake - attempts.failed_at <= options.auto_wait * 60
    if options.retry and options.auto_wait and affordable and len(waits) < MAX_WINDOW_WAITS:
        return Wait(max(wake, attempts.failed_at), for_window=True)
    return Ending(policy.state, policy.reason, failure.message, resume_at=wake)


def _may_retry(failure: Failure, options: Options, phase: Phase | None) -> bool:
    if failure.kind == "no_result":
        return True
    return options.retry and (failure.kind != "agent_error" or phase is None or phase.retries)


def _ending(failure: Failure, phase: Phase | None) -> Ending:
    if phase and failure.kind == "no_result" and phase.result == "review":
        return Ending("blocked", "NO_VERDICT", failure.message)
    if phase and failure.kind == "agent_error" and not phase.retries:
        return Ending("blocked", "LOOP_FAILED", failure.message)
    policy = RETRY_POLICIES[failure.kind]
    return Ending(policy.state, policy.reason or failure.kind, failure.message)


def over_budget(spent: Usage, tokens: int | None, dollars: float | None, whose: str) -> Failure | None:
    if tokens is not None and spent.tokens >= tokens:
        return Failure("token_budget", f"{whose} has used {spent.tokens:,} tokens of its {tokens:,}.")
    if dollars is not None and spent.cost_usd >= dollars:
        return Failure("cost_budget", f"{whose} has spent ${spent.cost_usd:.2f} of its ${dollars:.2f}.")
    return None


def is_due(state: State, now: float) -> bool:
    """Whether an idle issue should be resumed automatically."""
    if state.ending is None or state.submission.has_new_input:
        return not state.job.imported_from
    due_at = state.ending.resume_at
    return due_at is not None and due_at <= now and state.unattended.idle_resumes < MAX_IDLE_RESUMES
