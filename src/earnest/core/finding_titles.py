"""The title that reports show for each kind of finding."""

from earnest.core import evidence as kinds

TITLES = {
    kinds.SECRET: "Secret",
    kinds.TOO_LARGE: "Too large",
    kinds.SETUP_FAILED: "Setup failed",
    kinds.OUTSIDE_IMPORT: "The wrong code was tested",
    kinds.INCOMPLETE: "The run gave no answer",
    kinds.FAILING_TEST: "Failing test",
    kinds.FAILING_CHECK: "Failing check",
    kinds.SPECIAL_CASED: "Fitted to the tests",
    kinds.CHANGED_TEST: "Changed expectation",
    kinds.WEAKENED_TEST: "Weakened test",
    kinds.REMOVED_TEST: "Removed test",
    kinds.NO_PASSING_TEST: "No passing test",
    kinds.ALREADY_RED: "Red before and after",
    kinds.ALLOWED_SECRET: "Secret marked as harmless",
    kinds.PROTECTED_PATH: "Protected file",
    kinds.BULK_ADDITION: "Too much to review",
    kinds.NO_CHECKS: "No checks",
    kinds.EMPTY_SUBMODULE: "Empty submodule",
    kinds.UNCHECKED: "Not checked",
    kinds.TEST_NOT_RUN: "Test that did not run",
    kinds.NOT_EXECUTED: "Untested",
    kinds.SUPPRESSION: "Unfinished or silenced",
    kinds.UNNOTICED: "No test notices a fault",
    kinds.PASSED_BEFORE: "Shows nothing new",
}
"""In the order of their rank within one severity."""


def title_of(kind: str) -> str:
    return TITLES.get(kind, kind.replace("_", " ").capitalize())
