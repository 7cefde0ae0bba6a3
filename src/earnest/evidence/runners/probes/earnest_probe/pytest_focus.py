"""A pytest plugin that collects and runs only the tests in focus."""

from __future__ import annotations

from typing import Any

import pytest
from _pytest.reports import CollectReport

from .focus import Focus


class FocusPlugin:
    """Runs only the focused tests, without workers or coverage, which cost more than a few tests do."""

    def __init__(self, focus: Focus, config: Any, arguments: list[str]) -> None:
        self.focus = focus
        plugins = config.pluginmanager
        if focus.names and (plugins.has_plugin("xdist") or plugins.has_plugin("xdist.plugin")):
            arguments.append("-n0")
        if plugins.has_plugin("pytest_cov"):
            arguments.append("--no-cov")

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        """Skips collecting the other test files, since importing them would take most of the run."""
        is_file = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
        if is_file and self.focus.names and path_of(collector) not in self.focus.names:
            return CollectReport(collector.nodeid, "passed", None, [])
        return None

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [
            item
            for item in items
            if self.focus.wants(path_of(item), item.nodeid.partition("::")[2] or item.nodeid)
        ]


def path_of(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)
