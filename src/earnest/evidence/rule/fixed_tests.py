"""Which tests notice the change: they fail on the old code and pass on the new."""

import re

from earnest.evidence.rule.check_outcome import CaseResult
from earnest.evidence.rule.inputs import CheckFacts

_NOT_FOUND = re.compile(
    r"""(?:No module named|Cannot find (?:module|package)|Failed to resolve import) ['"]([^.'"][^'"]*)"""
    r"|no required module provides package ([^\s;]+)"
    r"|unresolved import `(\w+)`|(?:crate or module|unlinked crate) `(\w+)`"
    r"|fixture '(\w+)' not found"
)
_WORD = re.compile(r"[a-z\d]+")


def fixed_tests(check: CheckFacts, alone: bool) -> dict[str, str]:
    """The tests that the change fixes, with how each failed. `alone`: no check gives per-test results."""
    if check.head.runner is None:
        # Beside a real test runner, a check without results is a linter unless its name says otherwise.
        is_test = alone or "test" in check.name.lower()
        return {check.name: "exit status"} if is_test and _turned_green(check) else {}
    tests = check.head.tests
    ways = {test: _how_it_failed(check, test, tests[test]) for test in check.head.with_status("passed")}
    return {test: how for test, how in ways.items() if how and test not in check.head.flaky}


def lacking_a_dependency(check: CheckFacts, test: str) -> str | None:
    """What kept a new test from running on the old code, where that is no part of the changed source."""
    file = check.head.tests[test].file
    before = check.new_tests
    if before is None or check.base is None or check.base.status(test) == "failed":
        return None
    error = before.tests[test].message if test in before.tests else before.build_error(file)
    found = _NOT_FOUND.search(error or "")
    if not found or check.base.build_error(file) is not None:
        return None
    name = found[found.lastindex or 0]
    changed = _WORD.findall(" ".join(check.changed_source).lower())
    return None if set(_WORD.findall(name.lower())) & set(changed) else name


def _turned_green(check: CheckFacts) -> bool:
    before = check.new_tests or check.base
    was_red = before is not None and before.exit_code != 0 and not before.trouble
    return was_red and check.head.exit_code == 0 and not check.head.flaky


def _how_it_failed(check: CheckFacts, test: str, case: CaseResult) -> str | None:
    before = check.on_old_code(case.file)
    if before is None or check.base is None or before.outside or lacking_a_dependency(check, test):
        return None
    earlier = before.tests.get(test)
    if earlier and earlier.status != "failed":
        return None
    if earlier and earlier.how != "build":
        return earlier.how or "failure"
    if earlier is None and before.build_error(case.file) is None:
        return None
    # One new import stops a whole file from loading, which does not mean that its old tests were fixed.
    was_passing = check.base.status(test) in ("passed", "skipped")
    # A row of a Go table has no text of its own to compare, so only its function can count as rewritten.
    is_row = case.file.endswith(".go") and "/" in test.partition("::")[2]
    return "build" if not was_passing or (not is_row and check.test_diff(test, case.file).rewritten) else None
