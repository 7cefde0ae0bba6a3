"""Python imports this at start-up. It starts the probes, and then any `sitecustomize` that it shadows.

Like every probe, this runs on the project's own Python (3.8 or later), where Earnest is not installed.
"""

from __future__ import annotations

import importlib
import os
import sys
from importlib.machinery import ModuleSpec

TYPE_CHECKING = False  # Importing `typing` would break tests that check a program's imports.
if TYPE_CHECKING:
    from typing import Any

_HERE = os.path.dirname(__file__)  # noqa: PTH120 (pathlib would slow the start of every Python)


def _load(name: str, file: str) -> Any:
    """Loads a probe under a fake file name, which keeps it out of the project's own coverage report."""
    module: Any = type(sys)(name)
    module.__spec__ = ModuleSpec(name, None)
    sys.modules[name] = module
    with open(f"{_HERE}/{file}", "rb") as source:  # noqa: PTH123
        exec(compile(source.read(), f"<{name}>", "exec"), vars(module))
    return module


def _start_probes() -> None:
    watcher = _load("earnest_imports", "import_watcher.py").Watcher(_HERE)
    folder = os.environ.get("EARNEST_COVERAGE")
    # A test may start a Python older than 3.8, which has no audit hooks.
    if folder and hasattr(sys, "addaudithook") and os.access(f"{folder}/watched.marshal", os.R_OK):
        coverage = _load("earnest_coverage", "python_coverage.py")
        coverage.recorder = coverage.Recorder(folder, _HERE)
        coverage.recorder.install()
        watcher.on_import("subprocess", coverage.recorder.follow_children)
    sys.meta_path.insert(0, watcher)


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
_start_probes()
_run_the_hidden_sitecustomize()
