"""Listens to the result object of unittest's text runner, which `python tests.py` and Django use too."""

from __future__ import annotations

import os
import sys
import unittest
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .coverage_request import credit_lines_to
from .report import Report, leave_children_alone


def attach() -> None:
    run = unittest.TextTestRunner.run

    def run_with_probe(runner: Any, suite: Any) -> Any:
        if "EARNEST_PROBE" not in os.environ:
            return run(runner, suite)
        probe, environment = Probe(suite), dict(os.environ)
        leave_children_alone()
        try:
            return run(runner, probe)  # type: ignore[arg-type]
        finally:
            os.environ.update(environment)  # A script may run several suites, one after the other.

    unittest.TextTestRunner.run = run_with_probe  # type: ignore[method-assign, assignment]


class Probe:
    """A proxy for the suite, so that the probe gets the result object before any test does."""

    def __init__(self, suite: Any) -> None:
        self.suite = suite
        self.report = Report()
        if self.report.only is not None:
            _keep_only(suite, self.is_wanted)
        self.waiting = {test.id(): _identity(test) for test in _tests_in(suite)}
        self.results: dict[str, dict[str, str]] = {}

    def is_wanted(self, test: dict[str, Any]) -> bool:
        only, focus = self.report.only or (), self.report.focus
        return test["file"] in only and (focus is None or focus.wants(test["file"], test["name"]))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.suite, name)

    def __call__(self, result: Any) -> None:
        self.report.write("started", runner="unittest", narrowed=self.report.only is not None)
        result.failfast = self.report.bail
        listeners: dict[str, Callable[..., object]] = {
            "addSuccess": lambda test: self.note(test, status="passed"),
            "addSkip": lambda test, why: self.note(test, status="skipped", message=str(why)),
            "addExpectedFailure": lambda test, _: self.note(
                test, status="skipped", message="expected to fail"
            ),
            "addUnexpectedSuccess": lambda test: self.note(test, status="failed", message="expected to fail"),
            "addFailure": self.note_error,
            "addError": self.note_error,
            "addSubTest": lambda test, _, error: self.note_error(test, error),
            "startTest": lambda test: credit_lines_to("{file}::{name}".format(**_identity(test))),
            "stopTest": self.finish,
        }
        for name, listener in listeners.items():
            setattr(result, name, _both(listener, getattr(result, name)))
        self.suite(result)
        if not self.waiting:
            self.report.write("ended")
        self.report.close()

    def note_error(self, test: Any, error: Any) -> None:
        if error is None:  # A subtest that passed.
            self.note(test, status="passed")
        elif type(test).__name__ == "_FailedTest":
            self.waiting.pop(test.id(), None)
            last_line = str(error[1]).strip().rpartition("\n")[2]
            self.report.write("broken", file=_module_file(test._testMethodName), message=last_line)
        else:
            how = "assertion" if issubclass(error[0], AssertionError) else "exception"
            self.note(test, status="failed", how=how, message=f"{error[0].__name__}: {error[1]}"[:2000])

    def note(self, test: Any, **result: str) -> None:
        if type(test).__name__ == "_ErrorHolder":
            self.note_fixture(test.id(), result)
        elif self.results.get(test.id(), {}).get("status") != "failed":
            self.results[test.id()] = result

    def note_fixture(self, description: str, result: dict[str, str]) -> None:
        """Applies the result of `setUpClass (test_shop.Cart)` or the like to the tests that it prevented."""
        scope = description.partition("(")[2].rstrip(")")
        kept_back = [test for test in self.waiting if test.startswith(f"{scope}.")]
        for test in kept_back:
            self.report.write("case", **self.waiting.pop(test), **result)
        if not kept_back and result["status"] == "failed":  # A teardown, of a class or of a module.
            module = scope if scope in sys.modules else scope.rpartition(".")[0]
            self.report.write("broken", file=_module_file(module), message=result["message"])

    def finish(self, test: Any) -> None:
        credit_lines_to("")
        self.waiting.pop(test.id(), None)
        if type(test).__name__ != "_FailedTest":
            self.report.write("case", **_identity(test), **self.results.pop(test.id(), {"status": "skipped"}))


def _both(listener: Callable[..., object], original: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any) -> Any:
        listener(*args)
        return original(*args)

    return call


def _tests_in(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.TestSuite):
        for member in suite:
            yield from _tests_in(member)
    elif isinstance(suite, unittest.TestCase):
        yield suite


def _keep_only(suite: Any, is_wanted: Callable[[dict[str, Any]], bool]) -> bool:
    """Prunes the suite, and says whether its parent should keep it."""
    if type(suite) is unittest.TestSuite:
        suite._tests = [member for member in suite._tests if _keep_only(member, is_wanted)]
    elif isinstance(suite, unittest.TestCase) and type(suite).__module__ != "unittest.loader":
        return is_wanted(_identity(suite))
    return True


def _identity(test: Any) -> dict[str, Any]:
    doctest = getattr(test, "_dt_test", None)
    if doctest is not None:
        file = str(Path(doctest.filename or "").absolute())
        return {"name": doctest.name, "file": file, "doctest": file.endswith(".py")}
    module = type(test).__module__
    if module.startswith("unittest."):  # A placeholder, as for a module that skips itself.
        return {"name": test.id(), "file": ""}
    name = test.id().replace(f"{module}.", "", 1).replace(".", "::", 1)
    return {"name": name, "file": str(Path(getattr(sys.modules.get(module), "__file__", "")).absolute())}


def _module_file(name: str) -> str:
    for folder in sys.path:
        stem = Path(folder, *name.split(".")).absolute()
        for path in (stem.with_suffix(".py"), stem):
            if path.exists():
                return str(path)
    return str(Path.cwd())
