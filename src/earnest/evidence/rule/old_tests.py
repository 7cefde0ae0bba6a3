"""Whether the tests that were there before the change still hold in their old form."""

from collections.abc import Iterator

from earnest.core import evidence as kinds
from earnest.core.evidence import Observation
from earnest.evidence.rule.check_outcome import CaseResult, CheckOutcome, lies_in
from earnest.evidence.rule.failures import outside_advice
from earnest.evidence.rule.inputs import CheckFacts


def old_test_findings(check: CheckFacts) -> Iterator[Observation]:
    if check.base is None or check.head.trouble:
        return
    yield from _doubts(check.name, check.base, "On the base")
    if check.old_tests and check.old_tests != check.base:
        yield from _doubts(check.name, check.old_tests, "With the old tests on the new code")
    for test, case in check.base.tests.items():
        if case.status == "passed":
            yield from _once_passing(check, test, case)
        elif case.status == "failed":
            yield from _once_failing(check, test, case)
    for path in check.base.broken:
        yield from _once_broken(check, path)
    yield from _by_exit_status(check, check.base)


def _doubts(name: str, seen: CheckOutcome, where: str) -> Iterator[Observation]:
    if seen.trouble:
        yield Observation(kinds.INCOMPLETE, "review", name, f"{where}: {seen.trouble}")
    if seen.outside:
        yield Observation(kinds.OUTSIDE_IMPORT, "review", name, f"{where}: {outside_advice(seen)}")


def _once_passing(check: CheckFacts, test: str, case: CaseResult) -> Iterator[Observation]:
    old_form, now = check.with_old_tests(case.file), check.head.status(test)
    if old_form.status(test) == "passed":
        if now in (None, "skipped"):
            detail = f"{'Skipped' if now else 'Gone'}; its old form still passes."
            if not now and (place := check.new_place(test, check.head.with_status("passed"))):
                detail = f"Moved to {place}."
            yield Observation(kinds.REMOVED_TEST, "note", test, detail)
    # A run that broke off says nothing of the tests that it did not reach, and has a finding of its own.
    elif not (old_form.trouble and old_form.status(test) is None):
        yield _changed(check, test, case.file, "")


def _once_failing(check: CheckFacts, test: str, case: CaseResult) -> Iterator[Observation]:
    if check.with_old_tests(case.file).status(test) == "passed":
        return
    if check.head.status(test) != "failed" or check.test_diff(test, case.file).rewritten:
        yield _changed(check, test, case.file, "It failed before the change. ")


def _once_broken(check: CheckFacts, path: str) -> Iterator[Observation]:
    """Findings for a file that did not load on the base. Its path stands in for its unknown test names."""
    if check.head.build_error(path) is not None:
        return
    old_form = check.with_old_tests(path)
    inside = {test: case for test, case in old_form.tests.items() if lies_in(case.file, path)}
    history = "It did not load before the change. "
    if old_form.build_error(path) is not None or all(case.status != "passed" for case in inside.values()):
        yield _changed(check, path, path, history)
        return
    for test, case in inside.items():
        if case.status == "failed":
            yield _changed(check, test, case.file, history)


def _by_exit_status(check: CheckFacts, base: CheckOutcome) -> Iterator[Observation]:
    old = check.old_tests
    if old is None or old.trouble or old.explained or check.head.exit_code != 0:
        return
    # It is no fault of the change if the old tests miss a threshold, or leave a new package with no tests.
    if old.runner is None or (old.has_unexplained_failure and base.explained and not check.only_adds_tests):
        diff = check.test_diff("", "")
        detail = f"It passes only with the changed tests. With the old ones it exits {old.exit_code}."
        yield Observation(kinds.CHANGED_TEST, "review", check.name, detail, diff.before, diff.after)
    elif old.files is None:
        detail = f"With the old tests it exits {old.exit_code}, though no test fails."
        yield Observation(kinds.UNCHECKED, "note", check.name, detail)


def _changed(check: CheckFacts, test: str, file: str, history: str) -> Observation:
    diff = check.test_diff(test, file)
    detail = f"{history}{_what_became(check, test, file, diff.rewritten)}; {_old_form(check, test, file)}"
    return Observation(kinds.CHANGED_TEST, "review", test, detail, diff.before, diff.after)


def _what_became(check: CheckFacts, test: str, file: str, rewritten: bool) -> str:
    match check.head.status(test):
        case None if test == file:
            return "Changed or gone"
        case None:
            return "Gone or renamed"
        case "skipped":
            return "Now skipped"
        case _:
            return "Rewritten" if rewritten else "Its data or support changed"


def _old_form(check: CheckFacts, test: str, file: str) -> str:
    run = check.with_old_tests(file)
    case, build_error = run.tests.get(test), run.build_error(file)
    if case and case.status == "failed":
        return "its old form fails on the new code" + (f":\n{case.message}" if case.message else ".")
    if build_error is not None:
        return f"its old form does not load on the new code:\n{build_error}"
    return f"its old form {'is skipped' if case else 'does not run'} on the new code."
