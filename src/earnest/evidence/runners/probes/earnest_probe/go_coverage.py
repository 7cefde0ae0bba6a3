"""Has `go test` write a coverage profile of the changed packages."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from .coverage_request import CoverageRequest

_LISTING = "{{.ImportPath}}\t{{.Dir}}\t{{.Imports}} {{.TestImports}} {{.XTestImports}}"


class GoCoverage:
    """The flags to add before a run, and the profiles to gather after it."""

    def __init__(self, go: str, given: list[str], request: CoverageRequest) -> None:
        self.go, self.request = go, request
        self.given = [*os.environ.get("GOFLAGS", "").split(), *given]
        self.folder = request.folder / f"{time.time_ns()}.gocover"
        listed = self.run("list", "-e", "-f", _LISTING, "./...").splitlines()
        self.packages = [line.split("\t") for line in listed if line.count("\t") == 2]
        names = {Path(folder): name for name, folder, _ in self.packages}
        files = {path: request.tree / path for path in request.paths(".go")}
        self.paths = {f"{names[f.parent]}/{f.name}": path for path, f in files.items() if f.parent in names}

    def flags(self) -> list[str]:
        if not self.paths:
            return []
        self.folder.mkdir()
        (self.folder / "paths.json").write_text(json.dumps(self.paths))
        self.request.report("instrumented", family="go")
        flags = [] if self.value_of("coverprofile") else [f"-coverprofile={self.folder / 'tests.out'}"]
        if not any(word.lstrip("-").startswith("cover") for word in self.given if word.startswith("-")):
            flags.append(f"-coverpkg={','.join(sorted({name.rpartition('/')[0] for name in self.paths}))}")
        elif not self.value_of("coverpkg"):  # Adding it would change the percentages that the project sees.
            self.note_importers()
        if self.tests_build_programs() and not self.value_of("exec"):
            flags.append(f"-exec={self.wrapper()}")
        return flags

    def finish(self) -> None:
        if not self.paths:
            return
        own = Path(self.value_of("outputdir"), self.value_of("coverprofile"))
        if own.is_file():
            shutil.copyfile(own, self.folder / "tests.out")
        if any(self.folder.glob("covcounters.*")):
            self.run("tool", "covdata", "textfmt", f"-i={self.folder}", f"-o={self.folder / 'programs.out'}")
            if not (self.folder / "programs.out").exists():
                self.request.report("gap", family="go", why="`go tool covdata` could not read the counts.")

    def note_importers(self) -> None:
        why = "The command's own coverage counts only each package's own tests. Add `-coverpkg=./...` to it."
        for name, path in self.paths.items():
            package = name.rpartition("/")[0]
            others = (imports for other, _, imports in self.packages if other != package)
            if any(package in _names(imports) for imports in others):
                self.request.report("gap", family="go", file=path, why=why)

    def tests_build_programs(self) -> bool:
        tests = (file for _, folder, _ in self.packages for file in Path(folder).glob("*_test.go"))
        texts = (file.read_bytes() for file in tests if file.is_file())
        return any(b"exec.Command" in text and b'"go"' in text for text in texts)

    def wrapper(self) -> str:
        """Writes a wrapper for test binaries, so that programs which the tests build record coverage too."""
        script = self.folder / "start"
        script.write_text('#!/bin/sh\nGOFLAGS="$GOFLAGS -cover" GOCOVERDIR="${0%/*}" exec "$@"\n')
        script.chmod(0o755)
        return f'"{script}"'

    def value_of(self, flag: str) -> str:
        for word, following in zip(self.given, [*self.given[1:], ""]):  # noqa: B905 (Python 3.8)
            name, equals, value = word.partition("=")
            if name in (f"-{flag}", f"--{flag}"):
                return value if equals else following
        return ""

    def run(self, *arguments: str) -> str:
        return subprocess.run([self.go, *arguments], capture_output=True, text=True).stdout


def _names(lists: str) -> list[str]:
    return lists.replace("[", " ").replace("]", " ").split()
