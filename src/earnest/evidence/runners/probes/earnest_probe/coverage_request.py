"""What the shims and the test runners' probes share with the coverage instruments."""

from __future__ import annotations

import json
import os
import sys
from pathlib import Path


class CoverageRequest:
    """The changed files whose coverage Earnest wants, and the report to write."""

    def __init__(self) -> None:
        self.folder = Path(os.environ["EARNEST_COVERAGE"])
        request = json.loads((self.folder / "watched.json").read_text(encoding="utf-8"))
        self.tree = Path(request["tree"])
        self._paths: list[str] = list(request["lines"])

    def paths(self, suffix: str) -> list[str]:
        return [path for path in self._paths if path.endswith(suffix)]

    def report(self, kind: str, **fields: object) -> None:
        with (self.folder / "shim.lines").open("a", encoding="utf-8") as report:
            report.write(json.dumps({"type": kind, **fields}) + "\n")


def coverage_request(suffix: str) -> CoverageRequest | None:
    """The coverage request, or None if no file with this suffix is watched."""
    request = CoverageRequest() if "EARNEST_COVERAGE" in os.environ else None
    return request if request and request.paths(suffix) else None


def credit_lines_to(test: str) -> str:
    """Credits the lines that run from now on to this test ("" means any). Returns the previous test."""
    recorder = getattr(sys.modules.get("earnest_coverage"), "recorder", None)
    if recorder is None:
        return ""
    earlier: str = recorder.test
    recorder.begin(test)
    return earlier
