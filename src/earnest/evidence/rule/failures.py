"""The findings that need only the head and the base: new failures, and what was red before."""

import re
from collections.abc import Collection, Iterator

from earnest.core import evidence as kinds
from earnest.core.evidence import Observation, Severity
from earnest.evidence.rule.check_outcome import CheckOutcome, lies_in
from earnest.evidence.rule.inputs import CheckFacts

_LACKING = re.compile(
    r"No module named|Cannot find (module|package)|[Cc]onnection refused|ECONNREFUSED"
    r"|ENOTFOUND|name resolution"
)


def head_findings(check: CheckFacts) -> Iterator[Observation]:
    head, base = check.head, check.base
    if head.outside:
        severity: Severity = "review" if base and base.outside else "failure"
        yield Observation(kinds.OUTSIDE_IMPORT, severity, check.name, outside_advice(head))
    if head.trouble:
        inherited = base is not None and bool(base.trouble)
        detail = f"{head.trouble} The base has trouble too." if inherited else head.trouble
        yield Observation(kinds.INCOMPLETE, "review" if inherited else "failure", check.name, detail)
    yield from _failing_tests(check)
    if not head.trouble:
        yield from _whole_check(check)


def outside_advice(run: CheckOutcome) -> str:
    module, place = next(iter(run.outside.items()))
    return (
        f"The tests imported {module} from {place}, not from the tree under test. The usual cause is an "
        "editable install of another checkout. Give each tree its own install with `setup` in earnest.toml "
        "(such as `uv sync`, with `uv run pytest` as the check), or start the check with `PYTHONPATH=src`."
    )


def _failing_tests(check: CheckFacts) -> Iterator[Observation]:
    head, base = check.head, check.base
    inherited = _inherited_causes(check)
    for test in head.with_status("failed"):
        already = bool(base and base.status(test) == "failed")
        yield _red(
            test, head.tests[test].message, already, inherited if not (base and base.status(test)) else ()
        )
    for path, message in head.broken.items():
        already = base is not None and base.build_error(path) is not None
        had_tests = base is not None and any(lies_in(case.file, path) for case in base.tests.values())
        if check.setup_is_outdated and not already and _lacks_a_package(message, check):
            detail = (
                f"Earnest could not judge it, since setup installs what the base names: {_cause(message)}"
            )
            yield Observation(kinds.INCOMPLETE, "review", path, detail)
            continue
        yield _red(check.name if path == "." else path, message, already, () if had_tests else inherited)


def _inherited_causes(check: CheckFacts) -> set[str]:
    """Why tests already fail on the base: missing packages or servers, or any cause if no test passes."""
    base = check.base
    if base is None:
        return set()
    failures = (case for case in base.tests.values() if case.status == "failed" and case.how != "assertion")
    causes = {_cause(message) for message in (*base.broken.values(), *(case.message for case in failures))}
    nothing_works = not (base.with_status("passed") or check.head.with_status("passed"))
    return {cause for cause in causes if cause and (nothing_works or _LACKING.search(cause))}


def _lacks_a_package(message: str, check: CheckFacts) -> bool:
    """Whether the missing module is a third-party package, and not one that the change removed."""
    missing = re.search(r"No module named '(\w+)'", message)
    return missing is not None and not any(missing[1] in path for path in check.changed_source)


def _cause(message: str) -> str:
    lines = message.strip().splitlines() or [""]
    return next(filter(_LACKING.search, lines), lines[-1]).partition(" from ")[0].strip()


def _red(subject: str, message: str, already: bool, inherited: Collection[str]) -> Observation:
    if already:
        return Observation(kinds.ALREADY_FAILING, "note", subject, message)
    if _cause(message) in inherited:
        detail = f"Earnest could not judge it, since old tests fail in the same way: {_cause(message)}"
        return Observation(kinds.INCOMPLETE, "review", subject, detail)
    return Observation(kinds.FAILING_TEST, "failure", subject, message)


def _whole_check(check: CheckFacts) -> Iterator[Observation]:
    head, base = check.head, check.base
    if not head.explained:
        red = f"`{check.command}` exits {head.exit_code}"
        if base and not base.explained:
            detail = f"{red}. It was red before the change too, so it shows nothing about it."
            yield Observation(kinds.ALREADY_RED, "review", check.name, detail)
        else:
            detail = f"{red}, and no failing test explains that." if head.runner else f"{red}."
            yield Observation(kinds.FAILING_CHECK, "failure", check.name, detail)
    is_test_check = head.runner or (base and base.runner)
    if is_test_check and not head.with_status("passed"):
        passed_before = len(base.with_status("passed")) if base else 0
        severity: Severity = "failure" if passed_before else "review"
        detail = (
            f"No test passes; {passed_before} did before the change."
            if passed_before
            else "No test passes, before or after the change, so this check shows nothing."
        )
        yield Observation(kinds.NO_PASSING_TEST, severity, check.name, detail)
