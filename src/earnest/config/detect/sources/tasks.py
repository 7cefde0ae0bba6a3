"""The usual tasks of a Makefile, a justfile and package.json."""

import re
from collections.abc import Iterator

from earnest.config.detect.folder import Folder
from earnest.config.detect.recipes import package_scripts, recipes_in
from earnest.config.detect.steps import Job, Step, joined

_TESTS = ("test", "tests", "check")
_LINTERS = re.compile(
    r"lint|type.?check|mypy|vet|(format|fmt|lint).check|check.(format|fmt|types)|test.types"
)


def recipe_jobs(root: Folder, folder: str) -> Iterator[Job]:
    for program in ("make", "just"):
        path, recipes = recipes_in(root, folder, program)
        for name in [*[name for name in _TESTS if name in recipes][:1], *filter(_LINTERS.fullmatch, recipes)]:
            yield Job(name, (Step(f"{program} {name}", path, folder),))


def script_jobs(root: Folder, folder: str, manager: str) -> Iterator[Job]:
    """Jobs for package.json's scripts: the tests alone, the tests after a build, and each linter."""
    scripts, path = package_scripts(root, folder), joined(folder, "package.json")

    def step(name: str) -> Step:
        short = name == "test" and manager != "bun"
        return Step(f"{manager} test" if short else f"{manager} run {name}", path, folder)

    if "test" in scripts and "no test specified" not in scripts["test"]:
        yield Job("test", (step("test"),))
        if "build" in scripts:
            yield Job("test", (step("build"), step("test")))
    for name in filter(_LINTERS.fullmatch, scripts):
        yield Job(name, (step(name),))
