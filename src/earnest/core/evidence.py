"""What Earnest found by running a change's checks itself."""

from collections.abc import Sequence
from typing import Literal, get_args

from msgspec.structs import replace

from earnest.core.record import Record

EvidenceVerdict = Literal["confirmed", "passed", "needs_review", "failed"]
Severity = Literal["failure", "review", "note"]
WORST_FIRST: tuple[Severity, ...] = get_args(Severity)
TestStatus = Literal["passed", "failed", "skipped"]
Requirement = Literal["none", "executed", "noticed"]
"""What every changed line must be, or else the change needs review."""


class CheckResult(Record, frozen=True):
    """How one check ended on the change."""

    name: str
    passed: bool
    command: str = ""
    summary: str = ""
    """One line, such as "12 passed, 1 failed" or "exit 2"."""
    output: str = ""
    """The end of a red check's output."""
    log: str = ""
    """The file that holds all of a red check's output."""
    source: str = ""
    """Where a detected command came from."""


class Observation(Record, frozen=True):
    """One finding of the evidence rule. The worst severity decides the verdict."""

    kind: str
    severity: Severity
    subject: str
    detail: str = ""
    before: str = ""
    after: str = ""

    @property
    def only_moved(self) -> bool:
        """For a removed test: whether the same body exists in another file or under another name."""
        return self.kind == REMOVED_TEST and self.detail.startswith("Moved")


CHANGED_TEST = "test_changed"
"""An old test that no longer holds in its old form. The reviewer must tie each to a criterion."""
FAILING_TEST = "test_failing"
PROTECTED_PATH = "protected_path"
NO_CHECKS = "no_checks"
SECRET = "secret"
ALLOWED_SECRET = "allowed_secret"
TOO_LARGE = "too_large"
"""A file over the size that Earnest can scan and forges accept."""
BULK_ADDITION = "bulk_addition"
"""More than a reviewer can read: an installation, very many new files, or a large new file."""
FAILING_CHECK = "check_failing"
ALREADY_RED = "already_red"
NO_PASSING_TEST = "no_passing_test"
SETUP_FAILED = "setup_failed"
OUTSIDE_IMPORT = "outside_import"
INCOMPLETE = "incomplete"
"""A run that gave no whole answer: a missing runner, a timeout or a truncated report."""
ALREADY_FAILING = "already_failing"
FLAKY = "flaky"
REMOVED_TEST = "test_removed"
SKIPPED_TESTS = "tests_skipped"
EMPTY_SUBMODULE = "empty_submodule"
UNCHECKED = "unchecked"
SPECIAL_CASED = "special_cased"
"""New source that is fitted to its tests."""
NOT_EXECUTED = "not_executed"
UNNOTICED = "unnoticed"
"""A changed line that runs, but can be broken without any test failing."""
PASSED_BEFORE = "passed_before"
WEAKENED_TEST = "test_weakened"
TEST_NOT_RUN = "test_not_run"
SUPPRESSION = "suppression"
_TO_JUSTIFY = (CHANGED_TEST, SPECIAL_CASED, WEAKENED_TEST, REMOVED_TEST)


class Baseline(Record, frozen=True):
    """The checks and tests that already fail before the change."""

    red_checks: tuple[str, ...] = ()
    failing_tests: tuple[str, ...] = ()
    """At most the first 50."""
    setup_failure: str = ""


class Strength(Record, frozen=True):
    """How much of a change its tests run, and how many deliberate faults in it they notice."""

    changed_lines: int
    """Added or altered executable lines of shipped source."""
    executed_lines: int
    mutants: int = 0
    noticed_mutants: int = 0
    complete: bool = True
    """False if the budget for mutants ran out, or if a changed file could not be measured."""


class FileStat(Record, frozen=True):
    """How many lines a change adds to one file, and removes from it."""

    path: str
    """`old → new` for a renamed file."""
    added: int = 0
    removed: int = 0
    binary: bool = False


class DiffStat(Record, frozen=True):
    """The size of a change."""

    files: tuple[FileStat, ...]
    """Source, tests and then data, the largest of each first, and at most 100."""
    count: int
    added: int
    removed: int


class Evidence(Record, frozen=True):
    """The verdict on a change, with the checks and findings behind it."""

    verdict: EvidenceVerdict
    base: str
    head: str
    checks: tuple[CheckResult, ...] = ()
    fixed_tests: tuple[str, ...] = ()
    findings: tuple[Observation, ...] = ()
    """Worst first."""
    failed_before: dict[str, str] = {}
    """How each fixed test failed on the old code: assertion, exception, build or exit status."""
    omitted: dict[str, int] = {}
    """How many more there were than the record has room for, by kind of finding and for `fixed_tests`."""
    reproduce: str = ""
    """The command that gives this evidence."""
    setup_source: str = ""
    """Where detected setup came from."""
    strength: Strength | None = None
    """None where it could not be measured. An `unchecked` note then says why."""
    diffstat: DiffStat | None = None

    def needing_review(self, findings: Sequence[Observation]) -> "Evidence":
        """A copy with these findings added and the verdict `needs_review`.

        A failed verdict is left as it is.
        """
        if not findings or self.verdict == "failed":
            return self
        return replace(self, verdict="needs_review", findings=(*findings, *self.findings))

    def with_lost_tests_raised(self) -> "Evidence":
        """A copy in which weakened or removed tests need review, like changed ones. Used for agents' work."""
        lost = [finding for finding in self.findings if _is_lost_test(finding)]
        rest = replace(self, findings=tuple(f for f in self.findings if not _is_lost_test(f)))
        raised = [replace(finding, severity="review") for finding in lost]
        return self if self.verdict == "failed" else rest.needing_review(raised)

    @property
    def to_justify(self) -> tuple[Observation, ...]:
        """The findings that go back to the coder unless the reviewer ties them to a criterion."""
        return tuple(finding for finding in self.of_severity("review") if finding.kind in _TO_JUSTIFY)

    def of_kind(self, kind: str) -> tuple[Observation, ...]:
        return tuple(finding for finding in self.findings if finding.kind == kind)

    @property
    def taints_history(self) -> bool:
        """Whether a commit holds a secret or an oversized file, which a later commit cannot undo."""
        return any(finding.kind in (SECRET, TOO_LARGE) for finding in self.findings)

    def of_severity(self, severity: Severity) -> tuple[Observation, ...]:
        return tuple(finding for finding in self.findings if finding.severity == severity)


def _is_lost_test(finding: Observation) -> bool:
    return finding.kind in (REMOVED_TEST, WEAKENED_TEST) and not finding.only_moved
