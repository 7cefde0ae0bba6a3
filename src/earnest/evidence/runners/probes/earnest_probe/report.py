"""What the Python probes share: the request, and a report that is on disk after every line."""

from __future__ import annotations

import json
import os
import sys
import time
from pathlib import Path

from .focus import Focus

PROBES = str(Path(__file__).parents[1])


class Request:
    """What Earnest asks of the probes for this run."""

    def __init__(self) -> None:
        self.folder = Path(os.environ["EARNEST_PROBE"])
        request = json.loads((self.folder / "request.json").read_text(encoding="utf-8"))
        self.tree: str = request["tree"]
        self.only: set[str] | None = None if request["only"] is None else set(request["only"])
        self.focus = Focus(**request["focus"]) if request["focus"] else None
        self.bail = bool(self.focus and self.focus.bail)


class Report(Request):
    """The file to which a probe writes its events."""

    def __init__(self) -> None:
        super().__init__()
        self._pid = os.getpid()
        # Opened now, because tests may mock `open` or the whole file system.
        self._file = (self.folder / f"{time.time_ns()}-{self._pid}.events").open("ab", buffering=0)
        self._encode = json.JSONEncoder(ensure_ascii=False).encode
        self._getpid = os.getpid

    def write(self, kind: str, **fields: object) -> None:
        if self._getpid() == self._pid:  # A process that a test forks may continue into the runner.
            self._file.write(self._encode({"type": kind, **fields}).encode(errors="replace") + b"\n")

    def close(self) -> None:
        """Reports top-level modules from outside the tree and the standard library, and closes the file."""
        import sysconfig

        standard = sysconfig.get_path("stdlib")
        files = {name: _file_of(module) for name, module in list(sys.modules.items())}
        for name, file in files.items():
            if not file or files.get(name.rpartition(".")[0]) or name == "__main__":
                continue
            real = os.path.realpath(file)
            is_standard = file.startswith(standard) and "-packages" not in file
            if not is_standard and not file.startswith(PROBES) and not real.startswith(self.tree + os.sep):
                self.write("imported", module=name, file=real)
        self._file.close()


def _file_of(module: object) -> str | None:
    try:
        file = object.__getattribute__(module, "__dict__").get("__file__")  # Does not load a lazy module.
    except AttributeError:
        return None
    return file if isinstance(file, str) else None


def leave_children_alone() -> None:
    """Removes the probes from the environment, so that runners which the tests start are not reported."""
    folder = os.environ.pop("EARNEST_PROBE", None)
    if folder:
        os.environ.pop("TOX_OVERRIDE", None)
        remove_entry("PATH", f"{folder}/bin", os.pathsep)
        if not Path(folder, "watched.marshal").exists():  # Coverage needs the probes in child processes.
            remove_entry("PYTHONPATH", PROBES, os.pathsep)
        remove_entry("PYTEST_PLUGINS", f"{__package__}.for_pytest", ",")


def remove_entry(variable: str, entry: str, separator: str) -> None:
    rest = [other for other in os.environ.pop(variable, "").split(separator) if other != entry]
    if any(rest):
        os.environ[variable] = separator.join(rest)
