"""Narrows a run to the tests that Earnest names, and skips linters."""

from __future__ import annotations

import os
import re
from pathlib import Path

# More would make the command line too long, and save little.
_MOST_NAMES = 200
_NODE_LINTERS = {"eslint", "prettier", "standard", "semistandard", "xo", "biome", "oxlint", "tsd", "jshint"}


class Focus:
    """The tests that this run must include."""

    def __init__(self, names: dict[str, list[str]], bail: bool) -> None:
        self.names = names
        """The test names, by absolute file path. Empty means all tests."""
        self.bail = bail
        self._functions = {(file, _function(name)) for file in names for name in names[file]}

    def wants(self, file: str, name: str) -> bool:
        """Whether to run the test.

        All its parametrised rows run, since Earnest shortens and redacts their ids.
        """
        return not self.names or (file, _function(name)) in self._functions

    def go_flags(self, given: list[str]) -> list[str]:
        """The `go test` arguments. Ours come first, so that the command's own `-run` or `-count` wins."""
        flags = ["-vet=off", "-count=1", *(["-failfast"] if self.bail else [])]
        functions = sorted({name.partition("/")[0] for _, name in self._functions})
        if 0 < len(functions) <= _MOST_NAMES:
            flags.append(f"-run=^({'|'.join(functions)})$")
        folders = {Path(file).parent if file.endswith(".go") else Path(file) for file in self.names}
        packages = sorted(f"./{os.path.relpath(folder)}" for folder in folders)
        if packages and given.count("./...") == 1 and not any(".." in package for package in packages):
            at = given.index("./...")
            is_flag_value = at > 0 and given[at - 1] == "-coverpkg"
            given = given if is_flag_value else [*given[:at], *packages, *given[at + 1 :]]
        return [*flags, *given]

    def cargo_filters(self, given: list[str]) -> list[str]:
        """The filters to add to `cargo test`. Each matches any test whose path contains it."""
        filters = sorted({name.partition("(doctest)")[0].partition(" ")[0] for _, name in self._functions})
        if not 0 < len(filters) <= _MOST_NAMES or not all(filters) or "--exact" in given:
            return []
        return filters if "--" in given else ["--", *filters]

    def node_test_files(self, given: list[str]) -> list[str]:
        """The arguments of `node --test`, with ours in place of the files or patterns that it names."""
        flags = [word for word in given if word.startswith("-")]
        rest = given[len(flags) :]
        # A word between two flags may be the value of the first.
        is_plain = given[: len(flags)] == flags and (not rest or flags[-1] == "--test" or "=" in flags[-1])
        return [*flags, *sorted(self.names)] if self.names and is_plain else given


def is_linter(program: str, arguments: list[str]) -> bool:
    """Whether the command is a linter, which would reject most mutants before any test ran."""
    first = arguments[0] if arguments else ""
    if program == "node":
        script = Path(first).stem
        return script in _NODE_LINTERS or (script in ("tsc", "vue-tsc") and "--noEmit" in arguments)
    return (program, first) in (("go", "vet"), ("cargo", "clippy"), ("cargo", "fmt"))


def _function(name: str) -> str:
    return re.split(r"\[| #\d+$", name)[0]
