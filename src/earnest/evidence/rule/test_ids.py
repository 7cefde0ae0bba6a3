"""Matches a test whose id differs between trees: `test_total[order3]` after a new row, or a random id."""

import dataclasses
import re
from collections import Counter, defaultdict

from msgspec.structs import replace

from earnest.evidence.rule.check_outcome import CheckOutcome
from earnest.evidence.rule.inputs import CheckFacts

# A UUID, a time of day with its date, or seconds since 1970.
_VOLATILE = re.compile(r"[0-9a-f]{8}(-?[0-9a-f]{4}){4}[0-9a-f]{8}|\d{4}-\d\d-\d\d[T _][\d:.]+|1\d{9}[\d.]*")


def with_rows_followed(check: CheckFacts) -> CheckFacts:
    """The same facts, with each parametrised test renamed to its id on the head."""
    if check.base is None:
        return check
    base = _renumbered(check.base, check.head)
    # Match the old tests to the base, so that the two agree even for a row that the head lacks.
    old_tests = check.old_tests and _renumbered(check.old_tests, base)
    new_tests = check.new_tests and _renumbered(check.new_tests, check.head)
    return dataclasses.replace(check, base=base, old_tests=old_tests, new_tests=new_tests)


def _renumbered(earlier: CheckOutcome, like: CheckOutcome) -> CheckOutcome:
    """The earlier outcome, in which each row that moved has the id that it has in `like`."""
    before, after = _by_row(earlier, like), _by_row(like, earlier)
    moved = {test: after[row] for row, test in before.items() if after.get(row, test) != test}
    if not moved:
        return earlier
    displaced = set(moved.values()) - moved.keys()
    ids = moved | {test: f"{test} (earlier row)" for test in displaced}
    return replace(earlier, tests={ids.get(test, test): result for test, result in earlier.tests.items()})


def _by_row(outcome: CheckOutcome, other: CheckOutcome) -> dict[tuple[str, str], str]:
    """Test ids by name and parameters. Rows with equal parameters are left out, and so keep their ids."""
    tests = defaultdict(list)
    volatile: Counter[str] = Counter()
    for test, result in outcome.tests.items():
        if test not in other.tests and (steady := _VOLATILE.sub("", test)) != test:
            volatile[steady] += 1
            tests[steady, str(volatile[steady])].append(test)
        elif result.row:
            tests[test.partition("[")[0], result.row].append(test)
    return {row: same[0] for row, same in tests.items() if len(same) == 1}
