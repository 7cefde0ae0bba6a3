"""Works out a project's setup and checks from its files, for when the configuration names none."""

import shlex

from msgspec.structs import replace

from earnest.config.detect.folder import Detected, Files, Folder
from earnest.config.detect.node import node
from earnest.config.detect.others import go, make, rust
from earnest.config.detect.python import python

__all__ = ["Detected", "Files", "detect"]

_NOT_PROJECTS = frozenset(
    {"doc", "docs", "example", "examples", "fixtures", "node_modules", "samples", "test", "testdata", "tests"}
    | {"third_party", "vendor"}
)


def detect(files: Files) -> Detected:
    root = Folder(files, frozenset(files.paths()))
    at_root = _project_in(root)
    if _has_tests(at_root):
        return at_root
    names = [name for name in root.subfolders if name not in _NOT_PROJECTS and not name.startswith(".")]
    below = {name: _project_in(root.inside(name)) for name in names}
    if at_root.checks:  # The root's linters see to the folders below it.
        below = {name: found for name, found in below.items() if _has_tests(found)}
    return _together([at_root, *(_moved(found, name) for name, found in below.items() if found.checks)])


def _project_in(folder: Folder) -> Detected:
    found = _together([language(folder) for language in (python, node, go, rust)])
    # A test runner called directly tells which tests ran, and make would mostly run the same ones again.
    return found if _has_tests(found) else _together([found, make(folder)])


def _has_tests(found: Detected) -> bool:
    """A linter alone must not end the search: it would pass any change that only breaks a test."""
    return any(not check.name.endswith(("lint", "typecheck", "type-check")) for check in found.checks)


def _moved(found: Detected, folder: str) -> Detected:
    return Detected(
        found.setup and f"(cd {shlex.quote(f'./{folder}')} && {found.setup})",
        tuple(replace(check, name=f"{folder}-{check.name}", dir=folder) for check in found.checks),
    )


def _together(parts: list[Detected]) -> Detected:
    return Detected(
        " && ".join(part.setup for part in parts if part.setup) or None,
        tuple(check for part in parts for check in part.checks),
    )
