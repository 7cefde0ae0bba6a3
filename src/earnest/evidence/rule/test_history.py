"""How each test of a change ends on the new code and on the old, for checking a reviewer's evidence."""

from collections.abc import Sequence

from earnest.core.evidence import TestStatus
from earnest.core.proof import TestHistory
from earnest.evidence.rule.fixed_tests import fixed_tests
from earnest.evidence.rule.inputs import CheckFacts

_LATER_WINS: tuple[TestStatus, ...] = ("skipped", "passed", "failed")


def history_of_tests(checks: Sequence[CheckFacts]) -> TestHistory:
    """Merges the checks' results. A test failed if it failed in any check, and was skipped only if in all."""
    alone = not any(check.head.runner for check in checks)
    return TestHistory(
        statuses={
            test: status
            for status in _LATER_WINS
            for check in checks
            for test in check.head.with_status(status)
        },
        fixed={test for check in checks for test in fixed_tests(check, alone)},
        passed_before={
            test
            for check in checks
            for test, case in check.head.tests.items()
            if (before := check.on_old_code(case.file)) and before.status(test) == "passed"
        },
    )
