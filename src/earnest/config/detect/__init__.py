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
from earnest.config.schema import Check
from earnest.core.record import Record

__all__ = ["Detected", "Files", "Part", "conventional_parts", "detect"]

_NOT_PROJECTS = frozenset(
    {"doc", "docs", "example", "examples", "fixtures", "node_modules", "samples", "test", "testdata", "tests"}
    | {"third_party", "vendor"}
)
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
    below = [_parts_in(root.inside(name), name) for name in names]
    if _has_checks(at_root):  # The root's linters already cover the subfolders.
        below = list(filter(_has_tests, below))
    return [*at_root, *(part for parts in below if _has_checks(parts) for part in parts)]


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
    if folder == ".":
        return found
    return Detected(
        found.setup and f"(cd {shlex.quote(f'./{folder}')} && {found.setup})",
        tuple(replace(check, name=f"{folder}-{check.name}", dir=folder) for check in found.checks),
    )


def _together(parts: list[Detected]) -> Detected:
    return Detected(
        " && ".join(part.setup for part in parts if part.setup) or None,
        tuple(check for part in parts for check in part.checks),
    )
