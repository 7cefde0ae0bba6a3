"""What Earnest found by running a change's checks itself."""

from typing import Literal

from earnest.core.record import Record

EvidenceVerdict = Literal["confirmed", "passed", "needs_review", "failed"]
Severity = Literal["failure", "review", "note"]
TestStatus = Literal["passed", "failed", "skipped"]


class CheckResult(Record, frozen=True):
    name: str
    passed: bool
    command: str = ""
    summary: str = ""
    """One line, such as "12 passed, 1 failed" or "exit 2"."""
    output: str = ""
    """The end of a red check's output."""


class Observation(Record, frozen=True):
    """One finding of the evidence rule. The worst severity decides the verdict."""

    kind: str
    severity: Severity
    subject: str
    detail: str = ""
    before: str = ""
    after: str = ""


CHANGED_TEST = "test_changed"
"""An old test that no longer holds in its old form. The reviewer must tie each to a criterion."""
FAILING_TEST = "test_failing"
PROTECTED_PATH = "protected_path"
NO_CHECKS = "no_checks"
SECRET = "secret"


class Evidence(Record, frozen=True):
    verdict: EvidenceVerdict
    base: str
    head: str
    checks: tuple[CheckResult, ...] = ()
    fixed_tests: tuple[str, ...] = ()
    findings: tuple[Observation, ...] = ()

    def of_kind(self, kind: str) -> tuple[Observation, ...]:
        return tuple(finding for finding in self.findings if finding.kind == kind)

    def of_severity(self, severity: Severity) -> tuple[Observation, ...]:
        return tuple(finding for finding in self.findings if finding.severity == severity)
