"""What one run of the tests says about a mutant."""

from collections.abc import Collection
from typing import Literal

from earnest.evidence.rule.check_outcome import CheckOutcome

Answer = Literal["noticed", "unnoticed", "invalid", "refused"]
"""`invalid`: it did not build or import, or the run proved nothing. `refused`: no test runner started."""


def failures(outcome: CheckOutcome, reliable: Collection[str]) -> list[str]:
    """The tests that ran and failed, among those that pass without the mutant."""
    failed = outcome.with_status("failed")
    return [test for test in failed if test in reliable and outcome.tests[test].how != "build"]


def all_passed(outcome: CheckOutcome, tests: Collection[str]) -> bool:
    """Whether the tests passed. Ignores the exit status, which a coverage threshold or later step may set."""
    statuses = [outcome.status(test) for test in tests]
    # A test whose name holds a random value or a time comes back under another id.
    has_enough = len(outcome.with_status("passed")) >= len(tests)
    return not outcome.trouble and has_enough and all(status in ("passed", None) for status in statuses)


def answer(outcome: CheckOutcome, tests: Collection[str], reliable: Collection[str]) -> Answer:
    """What the run says of the mutant. `tests` were requested, but more `reliable` ones may have run."""
    if failures(outcome, reliable):
        return "noticed"
    if all_passed(outcome, tests):
        return "unnoticed"
    # A test that overflows the stack or exits the process leaves a report that is cut short.
    crashed = outcome.trouble and outcome.exit_code and outcome.runner and not outcome.broken
    return "noticed" if crashed else "invalid"
