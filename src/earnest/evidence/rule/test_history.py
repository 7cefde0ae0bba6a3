"""How each test of a change ends on the new code and on the old, for checking a reviewer's evidence."""

from collections.abc import Collection, Sequence

from earnest.core.evidence import TestStatus
from earnest.core.proof import TestHistory
from earnest.evidence.rule.check_outcome import CheckOutcome
from earnest.evidence.rule.fixed_tests import fixed_tests
from earnest.evidence.rule.inputs import CheckFacts

_LATER_WINS: tuple[TestStatus, ...] = ("skipped", "passed", "failed")


def history_of_tests(checks: Sequence[CheckFacts]) -> TestHistory:
    """Merges the results of all checks."""
    alone = not any(check.head.runner for check in checks)
    return TestHistory(
        statuses=worst_statuses([check.head for check in checks]),
        fixed={test for check in checks for test in fixed_tests(check, alone)},
        passed_before={
            test
            for check in checks
            for test, case in check.head.tests.items()
            if (before := check.on_old_code(case.file)) and before.status(test) == "passed"
        },
    )


def worst_statuses(outcomes: Collection[CheckOutcome]) -> dict[str, TestStatus]:
    """A test failed if it failed in any check, and was skipped only if it was in all."""
    return {test: status for status in _LATER_WINS for one in outcomes for test in one.with_status(status)}
