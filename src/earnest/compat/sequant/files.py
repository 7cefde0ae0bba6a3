"""Reads a repository's `.sequant` folder. What is damaged is named and passed over."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from earnest.compat.documents import read_json
from earnest.compat.sequant import formats
from earnest.config.problems import Problem
from earnest.config.validation import Table
from earnest.errors import EarnestError

T = TypeVar("T")


@dataclass
class Files:
    """The contents of a `.sequant` folder."""

    settings_path: str
    settings: Table = field(default_factory=dict)
    states: list[formats.IssueState] = field(default_factory=list)
    logs: list[formats.RunLog] = field(default_factory=list)
    metrics: list[formats.RunMetrics] = field(default_factory=list)
    found: list[str] = field(default_factory=list)
    damaged: list[Problem] = field(default_factory=list)

    def read(self, path: Path, shape: type[T]) -> T | None:
        if not os.path.lexists(path):
            return None
        self.found.append(str(path))
        try:
            return self.part(read_json(path), shape, path)
        except EarnestError as error:
            self.damaged.append(Problem(str(path), "", error.cause))
            return None

    def part(self, document: Any, shape: type[T], path: Path, key: str = "") -> T | None:
        try:
            return msgspec.convert(document, shape)
        except msgspec.ValidationError as error:
            self.damaged.append(Problem(str(path), key, f"not as sequant 2 writes it: {error}"))
            return None


def read_files(root: Path) -> Files:
    folder = root / ".sequant"
    files = Files(str(folder / "settings.json"))
    files.settings = files.read(Path(files.settings_path), Table) or {}

    if state := files.read(path := folder / "state.json", formats.StateFile):
        issues = (files.part(v, formats.IssueState, path, f"issues.{k}") for k, v in state.issues.items())
        files.states = [issue for issue in issues if issue]
    if metrics := files.read(path := folder / "metrics.json", formats.MetricsFile):
        runs = (files.part(v, formats.RunMetrics, path, f"runs[{n}]") for n, v in enumerate(metrics.runs, 1))
        files.metrics = list({run.id: run for run in runs if run}.values())

    paths = [path for place in _log_folders(root, files.settings) for path in place.glob("run-*.json")]
    logs = (files.read(path, formats.RunLog) for path in sorted(paths))
    by_id = {log.run_id: log for log in logs if log and log.generator != formats.GENERATOR}
    files.logs = sorted(by_id.values(), key=lambda log: log.start_time)
    return files


def _log_folders(root: Path, settings: Table) -> set[Path]:
    run = settings.get("run")
    named = run.get("logPath") if isinstance(run, dict) else None
    names = [formats.LOG_FOLDER, *([named] if isinstance(named, str) and named.isprintable() else [])]
    # Path.expanduser raises for an unknown user; this leaves a path that is then not found.
    return {root / os.path.expanduser(name) for name in names}  # noqa: PTH111
