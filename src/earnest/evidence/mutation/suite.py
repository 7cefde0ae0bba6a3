"""Runs one check's tests on mutants: the likeliest to fail first, and no more than are needed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from anyio.to_thread import run_sync

from earnest.config.schema import Check
from earnest.evidence.check_tree import CheckTree
from earnest.evidence.coverage.changed_lines import CoveringTests
from earnest.evidence.mutation.tree import MutableTree
from earnest.evidence.mutation.verdict import Answer, all_passed, answer, failures
from earnest.evidence.rule.check_outcome import CheckOutcome
from earnest.evidence.runners.focus import Focus

_MOST_TRIED_FIRST = 20
_TIMEOUT_FACTOR = 3
_TIMEOUT_MARGIN = 2


class NotMeasurable(Exception):
    """The check cannot judge mutants. The message says why."""


@dataclass(frozen=True)
class Variant:
    """Replacement content for one file."""

    path: str
    content: bytes


class Suite:
    """Runs one check's tests in the tree where mutants are applied."""

    def __init__(
        self, check: Check, head: CheckOutcome, tree: MutableTree, checks: CheckTree, logs: Path
    ) -> None:
        """`head` is the check's run on the unchanged tree."""
        self._check, self._head, self._tree, self._checks = check, head, tree, checks
        self._logs = logs
        self._reliable = {t: head.tests[t].file for t in head.with_status("passed") if t not in head.flaky}
        self._trusted: set[str] = set()
        """Tests that have passed here without a mutant."""
        self._tried_first: set[str] = set()
        self._seconds_of_first = 0.0
        self._narrows = True
        self._problem = "" if head.runner else "it gives no results for single tests"

    def tests_of(self, covering: CoveringTests) -> list[str]:
        files = None if covering.files is None else set(covering.files)
        in_files = [
            test for test, file in self._reliable.items() if files is None or not file or file in files
        ]
        named = set(covering.tests or ())
        return [test for test in in_files if test in named] or in_files

    async def try_first(self, tests: Collection[str]) -> None:
        """Makes these the first tests to run on each mutant."""
        if chosen := [test for test in self._reliable if test in tests][:_MOST_TRIED_FIRST]:
            await self._confirm(chosen)

    async def judge(self, mutant: Variant, tests: Sequence[str]) -> Answer:
        if self._problem:
            raise NotMeasurable(self._problem)
        first = [test for test in tests if test in self._tried_first and self._narrows]
        rest = [test for test in tests if test not in first]
        for stage in filter(None, (first, rest)):
            outcome = await self._run_on(mutant, stage)
            if outcome is None:
                return "noticed"
            if outcome.runner is None and self._head.runner != "tap":
                return "refused"
            failed = failures(outcome, self._reliable)
            if failed and self._trusted.isdisjoint(failed) and not await self._confirm(failed[:1]):
                return await self.judge(mutant, tests)
            if (found := answer(outcome, stage, self._reliable)) != "unnoticed":
                return found
        return "unnoticed" if tests else "invalid"

    async def loads(self, crashing: Variant, tests: Sequence[str]) -> bool:
        """Whether the tests use the file itself, and not a copy or a build that setup made."""
        first = [test for test in tests if test in self._tried_first]
        for stage in filter(None, (first, tests)):
            outcome = await self._run_on(crashing, stage)
            if outcome is None or not all_passed(outcome, stage):
                return True
        return False

    async def _confirm(self, tests: Sequence[str]) -> bool:
        """Checks that the tests pass with no mutant. One that fails depends on test order, or is flaky."""
        outcome = await self._run(tests)
        if all_passed(outcome, tests) and not failures(outcome, self._reliable):
            self._trusted.update(outcome.with_status("passed"))
            self._trusted.update(tests)
            self._tried_first.update(tests)
            self._seconds_of_first += outcome.seconds
            return True
        if not self._narrows:
            self._problem = "its tests do not pass a second time without a mutant"
            raise NotMeasurable(self._problem)
        self._narrows = False
        await self._confirm(list(self._reliable))
        return False

    async def _run_on(self, variant: Variant, tests: Sequence[str]) -> CheckOutcome | None:
        """Runs the tests on the variant. None on a timeout, which is taken for an endless loop."""
        is_short = self._narrows and self._tried_first.issuperset(tests)
        usual = min(self._seconds_of_first, self._head.seconds) if is_short else self._head.seconds
        if variant.path.endswith((".go", ".rs")):  # Whatever depends on the file is compiled again.
            usual = max(usual, self._head.seconds)
        with self._tree.changed(variant.path, variant.content):
            try:
                return await self._run(tests, limit=_TIMEOUT_FACTOR * usual + _TIMEOUT_MARGIN)
            except TimeoutError:
                return None

    async def _run(self, tests: Sequence[str], limit: float | None = None) -> CheckOutcome:
        is_part = self._narrows and len(tests) < len(self._reliable)
        # Stop at the first failure only if no test fails without a mutant, or the runner would stop there.
        bail = not (self._head.with_status("failed") or self._head.broken or self._head.flaky)
        focus = Focus({test: self._reliable[test] for test in tests} if is_part else {}, bail)
        await run_sync(self._tree.remove_leftovers)
        only = focus.files if is_part else None
        return await self._checks.run(self._check, self._logs, only, focus, limit=limit)
