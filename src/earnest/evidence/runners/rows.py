"""Follows a parametrized test whose id, such as `test_total[order3]`, shifts when a row is inserted."""

from collections import defaultdict
from collections.abc import Mapping

from msgspec.structs import replace

from earnest.evidence.runners.outcome import Outcome


def moved_rows(earlier: Outcome, later: Outcome) -> dict[str, str]:
    """The later id of each test whose row is the same in both runs, but in another position."""
    before, after = _by_row(earlier), _by_row(later)
    moved = {test: after[row] for row, test in before.items() if after.get(row, test) != test}
    displaced = set(moved.values()) & earlier.tests.keys() - moved.keys()
    return moved | {test: f"{test} (earlier row)" for test in displaced}


def renumbered(outcome: Outcome, moved: Mapping[str, str]) -> Outcome:
    return replace(outcome, tests={moved.get(test, test): result for test, result in outcome.tests.items()})


def _by_row(outcome: Outcome) -> dict[tuple[str, str], str]:
    """Rows that cannot be told apart keep their ids."""
    tests = defaultdict(list)
    for test, result in outcome.tests.items():
        if result.row:
            tests[test.partition("[")[0], result.row].append(test)
    return {row: same[0] for row, same in tests.items() if len(same) == 1}
