"""What the evidence record keeps of a run: short, and without secrets."""

from earnest.core.evidence import CheckResult, Observation, TestStatus
from earnest.evidence.tree_run import CheckRun
from earnest.system.redaction import redact

_SHOWN_OUTPUT = 2000


def is_green(run: CheckRun) -> bool:
    outcome = run.outcome
    return outcome.exit_code == 0 and not (run.trouble or outcome.broken or outcome.with_status("failed"))


def result_of(name: str, command: str, run: CheckRun | None) -> CheckResult:
    if run is None:
        return CheckResult(name, False, redact(command), "not run")
    if is_green(run):
        return CheckResult(name, True, redact(command), _summary(run))
    return CheckResult(
        name, False, redact(command), _summary(run), run.outcome.output[-_SHOWN_OUTPUT:], run.log
    )


def _summary(run: CheckRun) -> str:
    outcome = run.outcome
    statuses: tuple[TestStatus, ...] = ("passed", "failed", "skipped")
    parts = [f"{count} {status}" for status in statuses if (count := len(outcome.with_status(status)))]
    if outcome.broken:
        parts.append(f"{len(outcome.broken)} not loaded")
    if outcome.timed_out:
        parts.append("timed out")
    elif not parts or not outcome.explained:
        parts.append(f"exit {outcome.exit_code}")
    return ", ".join(parts)


def redacted(finding: Observation) -> Observation:
    texts = (finding.subject, finding.detail, finding.before, finding.after)
    # A path need not be valid UTF-8, and the record must be.
    cleaned = (redact(text.encode(errors="backslashreplace").decode()) for text in texts)
    return Observation(finding.kind, finding.severity, *cleaned)
