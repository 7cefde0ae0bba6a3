"""Waits for a test runner to be imported, and attaches a probe to it."""

from __future__ import annotations

import importlib
import os
import sys
from importlib.machinery import PathFinder, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_PACKAGE = "earnest_probe"
_PROBES = {"pytest": f"{_PACKAGE}.for_pytest", "unittest": f"{_PACKAGE}.for_unittest"}


class _Loader(SourceFileLoader):
    """Compiles a probe under a fake file name, which keeps it out of the project's own coverage report."""

    def get_code(self, fullname: str) -> Any:
        return compile(self.get_data(self.path), f"<{fullname}>", "exec", dont_inherit=True)


class Watcher:
    """An import hook that loads the probes, and runs an action once a watched module is imported."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.waiting: dict[str, Callable[[Any], None]] = {}
        if "EARNEST_PROBE" in os.environ:
            self.waiting.update(dict.fromkeys(_PROBES, _attach_probe))

    def on_import(self, name: str, action: Callable[[Any], None]) -> None:
        if name in sys.modules:
            action(sys.modules[name])
        else:
            self.waiting[name] = action

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any
        if name.partition(".")[0] == _PACKAGE:
            spec = PathFinder.find_spec(name, path or [self.folder])
            spec.loader = _Loader(name, spec.origin)
            return spec
        action = self.waiting.pop(name, None)
        if action is None:
            return None
        from importlib.util import find_spec

        spec = find_spec(name)
        self.waiting[name] = action  # The caller may only be checking that it is installed.
        if spec is not None:
            load = spec.loader.exec_module

            def load_and_act(module: Any) -> None:
                load(module)
                if module.__name__ == name and self.waiting.pop(name, None):
                    action(module)

            spec.loader.exec_module = load_and_act
        return spec


def _attach_probe(runner: Any) -> None:
    if "EARNEST_PROBE" in os.environ:
        importlib.import_module(_PROBES[runner.__name__]).attach()
