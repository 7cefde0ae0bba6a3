"""What one run of a check showed."""

from typing import Literal

from earnest.core.evidence import TestStatus
from earnest.core.record import Record

HowFailed = Literal["assertion", "exception", "build"]


class CaseResult(Record, frozen=True):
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


class Outcome(Record, frozen=True):
    exit_code: int
    timed_out: bool = False
    runner: str | None = None
    """Such as "pytest", or "go+pytest" for a command that runs two. None: only the exit status tells."""
    complete: bool = True
    """False when a runner's report is missing, cut short or unreadable. `tests` holds what was reported."""
    problem: str = ""
    """A sentence that says why the report is not complete."""
    tests: dict[str, CaseResult] = {}
    """By id: `<file from the tree's root>::<name>`, or the name alone where no file is known."""
    broken: dict[str, str] = {}
    """Files and folders (`.` is the whole tree) whose tests could not be imported or compiled, and why."""
    outside: dict[str, str] = {}
    """Modules that the tree holds but the tests imported from elsewhere, and from where."""
    missing: str | None = None
    """The program or module that the command needs and that is not installed."""
    narrowed: bool = False
    """Only some tests were run, so the exit status may reflect that (a coverage threshold, no test found)."""
    output: str = ""
    """The end of the output."""

    @property
    def explained(self) -> bool:
        """Whether the exit status is zero, or failing tests and broken files account for it."""
        return self.exit_code == 0 or bool(self.broken or self.with_status("failed"))

    def with_status(self, status: TestStatus) -> list[str]:
        return [test for test, result in self.tests.items() if result.status == status]

    def build_error(self, file: str) -> str | None:
        """Why the tests of this file could not be imported or compiled, if that is so."""
        for path, message in self.broken.items():
            if path in (".", file) or file.startswith(f"{path}/"):
                return message
        return None
