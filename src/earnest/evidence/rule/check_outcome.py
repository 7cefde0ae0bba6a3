"""What one run of a check showed."""

import re
from typing import Literal

from earnest.core.evidence import TestStatus
from earnest.core.record import Record
from earnest.evidence.coverage.changed_lines import RunCoverage

HowFailed = Literal["assertion", "exception", "build"]
_THRESHOLD = re.compile(
    r"FAIL Required test coverage|less than fail-under|threshold.* not met|not meet .*threshold"
)


class CaseResult(Record, frozen=True):
    """How one test ended."""

    status: TestStatus
    file: str = ""
    """From the tree's root. Empty where the runner does not say (TAP, some JUnit XML)."""
    how: HowFailed | None = None
    message: str = ""
    """Why it failed or was skipped, in a few lines at most."""
    doctest: bool = False
    """It is written in a source file's documentation, so no mixed tree holds its old form."""
    row: str = ""
    """A fingerprint of its parameters, where its id holds only their position in a table."""


class CheckOutcome(Record, frozen=True):
    """How one run of one check ended."""

    exit_code: int
    runner: str | None = None
    """Such as "pytest", or "go+pytest" for a command that runs two. None: only the exit status tells."""
    trouble: str = ""
    """Why the run is incomplete, such as a timeout, and what to do. `tests` holds what was reported."""
    tests: dict[str, CaseResult] = {}
    """By id: `<file from the tree's root>::<name>`, or the name alone where no file is known."""
    broken: dict[str, str] = {}
    """Files and folders (`.` is the whole tree) whose tests could not be imported or compiled, and why."""
    outside: dict[str, str] = {}
    """Modules that the tree holds but the tests imported from elsewhere, and from where."""
    files: tuple[str, ...] | None = None
    """The only test files that were run, which the exit status may reflect. None: all."""
    flaky: tuple[str, ...] = ()
    """Tests, or the check itself, that ended differently in two clean trees. They count as passed."""
    output: str = ""
    """The end of the output."""
    log: str = ""
    """The file that holds all of it."""
    seconds: float = 0
    coverage: RunCoverage | None = None
    """None if no line was watched, or nothing could measure one."""

    @property
    def green(self) -> bool:
        return self.exit_code == 0 and not (self.trouble or self.broken or self.with_status("failed"))

    @property
    def works(self) -> bool:
        """Whether the check is usable: some test passes, or it gives no per-test results and is green."""
        passes = bool(self.with_status("passed")) if self.runner else self.green
        return passes and not (self.trouble or self.outside)

    @property
    def explained(self) -> bool:
        """Whether the exit status is zero, or failing tests and broken files account for it."""
        return self.exit_code == 0 or bool(self.broken or self.with_status("failed"))

    @property
    def has_unexplained_failure(self) -> bool:
        """Whether it is red for a reason other than failing tests, `trouble` or a coverage threshold."""
        return not (self.explained or self.trouble or _THRESHOLD.search(self.output))

    @property
    def summary(self) -> str:
        statuses: tuple[TestStatus, ...] = ("passed", "failed", "skipped")
        parts = [f"{count} {status}" for status in statuses if (count := len(self.with_status(status)))]
        if self.broken:
            parts.append(f"{len(self.broken)} not loaded")
        if self.trouble:
            parts.append("incomplete")
        elif not parts or not self.explained:
            parts.append(f"exit {self.exit_code}")
        return ", ".join(parts)

    def covers(self, file: str) -> bool:
        return self.files is None or file in self.files

    def status(self, test: str) -> TestStatus | None:
        return self.tests[test].status if test in self.tests else None

    def with_status(self, status: TestStatus) -> list[str]:
        return [test for test, result in self.tests.items() if result.status == status]

    def build_error(self, file: str) -> str | None:
        """Why the tests of this file could not be imported or compiled, if that is so."""
        return next((message for path, message in self.broken.items() if lies_in(file, path)), None)


def lies_in(file: str, path: str) -> bool:
    return path in (".", file) or file.startswith(f"{path}/")
