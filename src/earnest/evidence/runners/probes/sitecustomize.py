"""Python imports this at start-up. It waits for a test runner to be imported, and attaches a probe to it.

Like every probe, this runs on the project's own Python (3.8 or later), where Earnest is not installed.
"""

from __future__ import annotations

import importlib
import os
import sys
from typing import Any

_HERE = os.path.dirname(__file__)  # noqa: PTH120 (pathlib would slow the start of every Python)
_PROBES = {"pytest": "earnest_probe.for_pytest", "unittest": "earnest_probe.for_unittest"}


class _Watcher:
    """An import hook that finds nothing itself."""

    def __init__(self) -> None:
        self.waiting = dict(_PROBES)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        probe = self.waiting.pop(name, None)
        if probe is None or "EARNEST_PROBE" not in os.environ:
            return None
        from importlib.util import find_spec

        spec: Any = find_spec(name)
        self.waiting[name] = probe  # Someone may be asking only whether it is installed.
        if spec is not None:
            load = spec.loader.exec_module

            def load_and_attach(module: Any) -> None:
                load(module)
                if module.__name__ == name and self.waiting.pop(name, None):
                    _import_probe(probe).attach()

            spec.loader.exec_module = load_and_attach
        return spec


def _import_probe(name: str) -> Any:
    sys.path.append(_HERE)
    try:
        return importlib.import_module(name)
    finally:
        sys.path.remove(_HERE)


def _run_the_hidden_sitecustomize() -> None:
    this = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


sys.path[:] = [entry for entry in sys.path if entry != _HERE]
sys.meta_path.insert(0, _Watcher())
_run_the_hidden_sitecustomize()
