"""Follows a parametrized test whose id, such as `test_total[order3]`, shifts when a row is inserted."""

from collections import defaultdict

from msgspec.structs import replace

from earnest.evidence.runners.outcome import Outcome


def renumbered(earlier: Outcome, like: Outcome) -> Outcome:
    """The earlier outcome, in which each row that moved has the id that it has in `like`."""
    before, after = _by_row(earlier), _by_row(like)
    moved = {test: after[row] for row, test in before.items() if after.get(row, test) != test}
    if not moved:
        return earlier
    displaced = set(moved.values()) - moved.keys()
    ids = moved | {test: f"{test} (earlier row)" for test in displaced}
    return replace(earlier, tests={ids.get(test, test): result for test, result in earlier.tests.items()})


def _by_row(outcome: Outcome) -> dict[tuple[str, str], str]:
    """Rows that cannot be told apart keep their ids."""
    tests = defaultdict(list)
    for test, result in outcome.tests.items():
        if result.row:
            tests[test.partition("[")[0], result.row].append(test)
    return {row: same[0] for row, same in tests.items() if len(same) == 1}
