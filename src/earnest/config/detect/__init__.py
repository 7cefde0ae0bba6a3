"""Works out a project's setup and checks from its files, for when the configuration names none.

`detect` gives what is usual for each stack. `candidates` puts the project's own commands before that.
"""

import shlex
from itertools import groupby

from msgspec.structs import replace

from earnest.config.detect.folder import Detected, Files, Folder
from earnest.config.detect.node import node
from earnest.config.detect.others import go, make, rust
from earnest.config.detect.plan import NotRun
from earnest.config.detect.python import python
from earnest.config.detect.recipes import reached_from
from earnest.config.detect.safety import default_refusal
from earnest.config.detect.steps import joined
from earnest.config.schema import Check
from earnest.core.record import Record

__all__ = ["Detected", "Files", "Part", "conventional_parts", "detect"]

_NOT_PROJECTS = frozenset(
    {"doc", "docs", "example", "examples", "fixtures", "node_modules", "samples", "test", "testdata", "tests"}
    | {"third_party", "vendor"}
)
_GROUPS = ("apps", "libs", "packages", "services")
_STACKS = {"python": python, "node": node, "go": go, "rust": rust}


class Part(Record, frozen=True):
    """The default setup and checks for one stack in one folder. Its commands run in that folder."""

    folder: str
    stack: str
    """Empty for a Makefile."""
    found: Detected
    not_run: tuple[NotRun, ...] = ()
    """The default checks that are left out, since they publish or change the machine."""

    @property
    def tests(self) -> tuple[Check, ...]:
        linters = ("lint", "typecheck", "type-check")
        return tuple(check for check in self.found.checks if not check.name.endswith(linters))

    def from_root(self, check: Check) -> Check:
        return replace(check, dir=joined(self.folder, check.dir))

    @property
    def source(self) -> str:
        return f"the defaults for {self.stack.capitalize()}" if self.stack else "Makefile"


def detect(files: Files) -> Detected:
    parts = conventional_parts(Folder(files, frozenset(files.paths())))
    by_folder = groupby(parts, lambda part: part.folder)
    return _together([_moved(_together([part.found for part in group]), name) for name, group in by_folder])


def conventional_parts(root: Folder) -> list[Part]:
    return [_without_outside_effects(part, root) for part in _usual_parts(root)]


def _without_outside_effects(part: Part, root: Folder) -> Part:
    effects = {c: default_refusal(reached_from(root, part.folder, c.run)) for c in part.found.checks}
    safe = tuple(check for check, effect in effects.items() if not effect)
    not_run = (NotRun(check.run, part.source, f"It {effect}.") for check, effect in effects.items() if effect)
    return replace(part, found=replace(part.found, checks=safe), not_run=tuple(not_run))


def _usual_parts(root: Folder) -> list[Part]:
    at_root = _parts_in(root, ".")
    if _has_tests(at_root):
        return at_root
    names = [name for name in root.subfolders if name not in _NOT_PROJECTS and not name.startswith(".")]
    if not at_root:  # A workspace's members are installed from its root.
        names = [project for name in names for project in _projects_in(root, name)]
    below = [_parts_in(root.inside(name), name) for name in names]
    if _has_checks(at_root):  # The root's linters already cover the subfolders.
        below = list(filter(_has_tests, below))
    return [*at_root, *(part for parts in below if _has_checks(parts) for part in parts)]


def _projects_in(root: Folder, name: str) -> list[str]:
    """The folder, or those in it if it only groups a monorepo's projects."""
    folder = root.inside(name)
    is_a_group = name in _GROUPS and not _parts_in(folder, name)
    return (
        [f"{name}/{inner}" for inner in folder.subfolders if inner not in _NOT_PROJECTS]
        if is_a_group
        else [name]
    )


def _parts_in(folder: Folder, name: str) -> list[Part]:
    parts = [Part(name, stack, read(folder)) for stack, read in _STACKS.items()]
    # A test runner called directly tells which tests ran, and make would mostly run the same ones again.
    parts += [] if _has_tests(parts) else [Part(name, "", make(folder))]
    return [part for part in parts if part.found.setup or part.found.checks]


def _has_tests(parts: list[Part]) -> bool:
    """Whether any part has tests. A linter alone must not end the search, since it misses broken tests."""
    return any(part.tests for part in parts)


def _has_checks(parts: list[Part]) -> bool:
    return any(part.found.checks for part in parts)


def _moved(found: Detected, folder: str) -> Detected:
    checks = (replace(check, dir=joined(folder, check.dir)) for check in found.checks)
    named = tuple(c if c.dir == "." else replace(c, name=f"{c.dir}-{c.name}") for c in checks)
    if folder == "." or not found.setup:
        return Detected(found.setup, named)
    return Detected(f"(cd {shlex.quote(f'./{folder}')} && {found.setup})", named)


def _together(parts: list[Detected]) -> Detected:
    return Detected(
        " && ".join(part.setup for part in parts if part.setup) or None,
        tuple(check for part in parts for check in part.checks),
    )
