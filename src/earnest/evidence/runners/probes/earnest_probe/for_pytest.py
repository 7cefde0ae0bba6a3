"""A pytest plugin that reports each test as it ends.

PYTEST_DONT_REWRITE: pytest would otherwise warn that this module was imported before it could rewrite it.
"""

from __future__ import annotations

import json
import os
import re
import zlib
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from .coverage_request import credit_lines_to
from .pytest_focus import FocusPlugin, path_of
from .report import Report, leave_children_alone, remove_entry


def attach() -> None:
    if "EARNEST_PROBE" in os.environ:
        os.environ["PYTEST_PLUGINS"] = ",".join(filter(None, [os.environ.get("PYTEST_PLUGINS"), __name__]))


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> Generator[None, Any, None]:
    remove_entry("PYTEST_PLUGINS", __name__, ",")
    if "EARNEST_PROBE" not in os.environ:
        yield
        return
    probe = Probe(early_config)
    early_config.pluginmanager.register(probe, "earnest-probe")
    if probe.report.focus:
        focus = FocusPlugin(probe.report.focus, early_config, args)
        early_config.pluginmanager.register(focus, "earnest-focus")
    early_config.add_cleanup(probe.close)
    loaded = yield
    if loaded.excinfo:  # pytest stops if an initial conftest.py fails to import.
        probe.report.write("broken", file=str(Path.cwd()), message=str(loaded.excinfo[1]))
        probe.close()


class Probe:
    """The plugin's hooks."""

    def __init__(self, config: Any) -> None:
        self.config = config
        self.is_worker = False
        self.results: dict[str, dict[str, Any]] = {}
        self.reported = 0
        self.is_whole = True
        self.was_stopped = False
        self.is_closed = False
        self.report = Report()
        self.report.write("started", runner="pytest", narrowed=self.report.only is not None)

    def close(self) -> None:
        if not self.is_closed:
            self.is_closed = True
            if self.is_whole and not self.was_stopped:
                self.report.write("ended")
            self.report.close()

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: Any) -> None:
        self.is_worker = hasattr(config, "workerinput")
        config.option.continue_on_collection_errors = True
        config.option.maxfail = int(self.report.bail)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        self.is_whole = False
        if self.config.pluginmanager.has_plugin("dsession"):
            attach()  # For xdist's workers. This process runs no test.
        else:
            leave_children_alone()

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        only = self.report.only
        if only is not None:
            items[:] = [item for item in items if path_of(item) in only]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        report.earnest_file = path_of(collector)

    def pytest_collectreport(self, report: Any) -> None:
        if report.skipped and not self.is_worker:
            file, why = self.file_of(report), _message(report)
            self.report.write("case", name="(module)", status="skipped", file=file, message=why)
        elif report.failed and not self.is_worker:
            self.report.write("broken", file=self.file_of(report), message=_errors(report))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Generator[None, Any, None]:
        credit_lines_to(f"{path_of(item)}::{item.nodeid.partition('::')[2]}")
        yield
        credit_lines_to("")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, None]:
        """Credits a fixture of wider scope to any test, since later tests use it too."""
        test = credit_lines_to("") if fixturedef.scope != "function" else ""
        yield
        if test:
            credit_lines_to(test)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        """Adds what only the test's process knows to the report, which xdist sends to the controller."""
        report = (yield).get_result()
        report.earnest_file = path_of(item)
        report.earnest_doctest = type(item).__name__ == "DoctestItem" and report.earnest_file.endswith(".py")
        report.earnest_row = _row(item) if call.when == "setup" else ""  # Before the test mutates them.
        asserted = call.excinfo is None or call.excinfo.errisinstance((AssertionError, pytest.fail.Exception))
        report.earnest_how = "assertion" if asserted or type(item).__name__ == "DoctestItem" else "exception"

    def pytest_runtest_logreport(self, report: Any) -> None:
        if self.is_worker or report.outcome == "rerun":
            return
        result = self.results.setdefault(
            report.nodeid, {"status": "skipped", "row": getattr(report, "earnest_row", "")}
        )
        if result["status"] != "failed":
            if report.failed:
                how = getattr(report, "earnest_how", "exception")
                result.update(status="failed", how=how, message=_message(report))
            elif report.when == "call" or report.skipped:
                result.update(status=report.outcome, message=_message(report))
        if report.when not in ("setup", "call"):  # The teardown, or xdist reporting a crashed worker.
            self.reported += 1
            self.report.write(
                "case",
                name=report.nodeid.partition("::")[2] or report.nodeid,
                file=self.file_of(report),
                doctest=getattr(report, "earnest_doctest", False),
                **self.results.pop(report.nodeid),
            )

    def file_of(self, report: Any) -> str:
        from_root = Path(str(self.config.rootdir), report.nodeid.partition("::")[0])
        return getattr(report, "earnest_file", None) or str(from_root)

    def pytest_keyboard_interrupt(self) -> None:
        """Also called for `pytest.exit`."""
        self.was_stopped = True

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        runs_none = self.is_worker or self.config.option.collectonly
        self.is_whole = runs_none or self.reported >= session.testscollected
        self.close()


def _row(item: Any) -> str:
    """A fingerprint of the parameters, where pytest names one of them by its position, as in `[order3]`."""
    call = getattr(item, "callspec", None)
    if call is None or not any(re.search(rf"\b{re.escape(name)}\d", call.id) for name in call.params):
        return ""
    try:  # No `repr`, which could run the project's code.
        data = json.dumps(call.params, default=_fields)
    except (TypeError, ValueError, RecursionError):
        return ""
    return f"{zlib.crc32(data.encode()):08x}"


def _fields(value: Any) -> object:
    kind = type(value)
    return getattr(value, "__dict__", None) if hasattr(kind, "__dataclass_fields__") else kind.__name__


def _message(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return f"expected to fail {report.wasxfail}"
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[2])
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message[:2000] if crash else _errors(report))


def _errors(report: Any) -> str:
    lines = [line[1:].strip() for line in report.longreprtext.splitlines() if line.startswith("E ")]
    return "\n".join(lines)[:2000] or str(report.longreprtext[-500:])
