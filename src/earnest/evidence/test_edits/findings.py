"""Builds findings about edited tests from their text and their results."""

from collections.abc import Iterator, Sequence

from earnest.core import evidence as kinds
from earnest.core.evidence import Observation
from earnest.evidence.rule.inputs import CheckFacts
from earnest.evidence.syntax.definitions import definition_of
from earnest.evidence.test_edits.edited_tests import EditedTest, EditedTests
from earnest.evidence.test_edits.weakened import weakened_tests


class TestEditFindings:
    """The notes on the tests that a change added or altered."""

    def __init__(self, edited: EditedTests, checks: Sequence[CheckFacts]) -> None:
        self._edited, self._checks = edited, checks
        self._results: dict[tuple[str, int], list[tuple[str, CheckFacts]]] = {}
        self._with_unplaced_results: set[str] = set()
        for check in checks:
            for test, case in check.head.tests.items():
                file = edited.files.get(case.file)
                if file and file.after and (found := definition_of(test, file.after)):
                    self._results.setdefault((file.path, found.node.start_byte), []).append((test, check))
                elif file:
                    self._with_unplaced_results.add(file.path)

    def weakened(self) -> Iterator[Observation]:
        """Notes for weakened tests.

        One whose old form fails is left to the rule, as a changed expectation.
        """
        for one in weakened_tests(self._edited):
            test, results = one.test, self._results_of(one.test)
            old_forms = [check.with_old_tests(test.file.path).status(name) for name, check in results]
            if test.old and test.file.before and "failed" not in old_forms and not self._did_not_load(test):
                before, after = test.old.text(test.file.before), test.new.text(test.source)
                subject = results[0][0] if len(results) == 1 else test.id
                yield Observation(kinds.WEAKENED_TEST, "note", subject, one.reason, before, after)

    def not_run(self) -> Iterator[Observation]:
        # A test can be reported as not run only if every test check gives per-test results.
        seen = [check.head for check in self._checks if check.head.runner or "test" in check.name.lower()]
        files = {case.file for outcome in seen for case in outcome.tests.values()}
        is_complete = seen and "" not in files and all(o.runner and not o.trouble for o in seen)
        for test in self._edited.all:
            path, results = test.file.path, self._results_of(test)
            cases = [check.head.tests[name] for name, check in results]
            if cases and all(case.status == "skipped" for case in cases):
                detail = f"It is new or changed, and was skipped. {cases[0].message}".strip()
                yield Observation(kinds.TEST_NOT_RUN, "note", results[0][0], detail)
            elif not cases and is_complete and not self._may_have_another_name(test):
                if path in files:
                    yield Observation(
                        kinds.TEST_NOT_RUN, "note", test.id, "It is new or changed, and no check ran it."
                    )
                elif all(outcome.build_error(path) is None for outcome in seen):
                    detail = "It has new or changed tests, and no check ran any test in it."
                    yield Observation(kinds.TEST_NOT_RUN, "note", path, detail)

    def passed_before(self) -> Iterator[Observation]:
        """Notes for new tests that pass on the old code.

        A table gets one, and only if all its new rows pass.
        """
        for test in self._edited.all:
            path = test.file.path
            new = [
                (name, check.new_tests.status(name))
                for name, check in self._results_of(test)
                if check.base and check.new_tests and name not in check.base.tests
                if check.head.status(name) == "passed" and check.new_tests.covers(path)
            ]
            if new and all(status == "passed" for _, status in new) and not self._edited.was_moved(test):
                detail = "It is new, and also passes on the old code, so it does not show the change."
                yield Observation(
                    kinds.PASSED_BEFORE, "note", min((name for name, _ in new), key=len), detail
                )

    def _results_of(self, test: EditedTest) -> list[tuple[str, CheckFacts]]:
        return self._results.get((test.file.path, test.new.node.start_byte), [])

    def _did_not_load(self, test: EditedTest) -> bool:
        path = test.file.path
        return any(check.with_old_tests(path).build_error(path) is not None for check in self._checks)

    def _may_have_another_name(self, test: EditedTest) -> bool:
        """Whether the test may have run under an id that cannot be traced back to its definition."""
        if test.source.language.family == "javascript":
            # A computed title, its own or its group's, can be mistaken for that of a neighbour.
            is_template = any(sign in title for title in test.new.names for sign in "%$")
            file_ran = any(path == test.file.path for path, _ in self._results)
            return (is_template and file_ran) or test.file.path in self._with_unplaced_results
        # A method of a base class runs under the names of its subclasses, which may be in other files.
        is_method = test.source.language.family == "python" and len(test.new.names) > 1
        names = (name for check in self._checks for name in check.head.tests)
        return is_method and any(name.partition("[")[0].endswith(f"::{test.new.name}") for name in names)
