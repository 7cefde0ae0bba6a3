"""Has `cargo test` compile the workspace's own crates with counters. Dependencies are built as usual."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import time
from itertools import takewhile
from pathlib import Path

from .coverage_request import CoverageRequest

_WRAPPER = "RUSTC_WORKSPACE_WRAPPER"
_COUNTING = "-C instrument-coverage"
# A program writes its counters on exit, to the path in a variable. These calls prevent that.
_LOSES_COUNTS = r"env_clear\(\)|\.kill\(\)"


class RustCoverage:
    """Sets the variables before a run, and links the built programs after it."""

    def __init__(self, request: CoverageRequest) -> None:
        self.request = request
        self.folder = request.folder / f"{time.time_ns()}.rustcover"
        self.programs = self.folder / "programs"

    def switch_on(self) -> None:
        self.programs.mkdir(parents=True)
        if "LLVM_PROFILE_FILE" in os.environ or _WRAPPER in os.environ:
            why = "The command instruments the build itself. Name its LCOV report as the check's `coverage`."
            self.request.report("gap", family="rust", why=why)
            return
        self.request.report("instrumented", family="rust")
        # Only an unstable flag keeps the programs of doctests, which hold the map for their counters.
        keep = f"-Z unstable-options -C strip=debuginfo --persist-doctests {shlex.quote(str(self.programs))}"
        rustdoc = shlex.quote(os.environ.get("RUSTDOC", "rustdoc"))
        os.environ[_WRAPPER] = self.script("rustc", f'exec "$@" {_COUNTING}')
        os.environ["RUSTDOC"] = self.script(
            "rustdoc", f'RUSTC_BOOTSTRAP=1 exec {rustdoc} "$@" {_COUNTING} {keep}'
        )
        os.environ["LLVM_PROFILE_FILE"] = str(self.folder / "%4m.profraw")
        search = ["git", "grep", "-qE", _LOSES_COUNTS, "--", "*.rs"]
        if subprocess.run(search, cwd=self.request.tree, capture_output=True).returncode == 0:
            why = "A test may kill a program or clear its environment, which loses its counts."
            self.request.report("gap", family="rust", why=why)

    def finish(self, recording: Path) -> None:
        """Links to each program and macro library that Cargo says it built."""
        with recording.open("rb") as lines:
            build = takewhile(lambda line: b'"build-finished"' not in line, lines)
            artifacts = [
                json.loads(line) for line in build if line.startswith(b'{"reason":"compiler-artifact"')
            ]
        own = (one for one in artifacts if self.request.tree in Path(one["manifest_path"]).parents)
        files = {file for one in own for file in (one["executable"], *one["filenames"]) if file}
        for number, file in enumerate(sorted(files)):
            (self.programs / f"cargo-{number}").symlink_to(file)

    def script(self, name: str, command: str) -> str:
        (self.folder / name).write_text(f"#!/bin/sh\n{command}\n")
        (self.folder / name).chmod(0o755)
        return str(self.folder / name)
