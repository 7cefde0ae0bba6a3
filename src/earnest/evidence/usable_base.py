"""Stops a run before any code is paid for, if the base shows that this machine could not judge it."""

from pathlib import Path

from earnest.errors import EarnestError
from earnest.evidence.diagnosis import diagnose
from earnest.evidence.rule.check_outcome import CheckOutcome
from earnest.evidence.rule.failures import outside_advice
from earnest.evidence.tree_run import TreeRun

_CANNOT_JUDGE = "Earnest could not judge any change, so no code was written."
_THEN = "`earnest doctor` tries the checks again."


def require_usable(run: TreeRun, tests: list[str], project: Path) -> None:
    """Raises if none of `tests` can work on this machine.

    Failing tests are fine: the issue may be about them.
    """
    if run.setup_failure:
        raise EarnestError(f"{_CANNOT_JUDGE} {run.setup_failure}", kind="setup")
    faults = {name: _fault(run.checks[name], project) for name in tests}
    if faults and all(faults.values()):
        name, fault = next(iter(faults.items()))
        log = f"The output is in {run.checks[name].log}."
        raise EarnestError(f"{_CANNOT_JUDGE} On the base, {name}: {fault}", f"{log} {_THEN}", kind="setup")


def _fault(outcome: CheckOutcome, project: Path) -> str:
    if outcome.outside:
        return outside_advice(outcome)
    if outcome.green or outcome.with_status("passed") or not outcome.log:
        return ""
    if "which is missing" in outcome.trouble:
        return outcome.trouble
    cause, fix, is_the_machine = diagnose(Path(outcome.log), project)
    return f"{cause.rstrip('.')}. {fix}" if is_the_machine and not outcome.tests else ""
