"""Finds modules that exist in the tree, but that its tests imported from somewhere else."""

import filecmp
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from earnest.core.record import Record

_INSTALLED = {"site-packages", "dist-packages"}
_WORKSPACE_DEPTH = 3


def python_from_outside(imported: Mapping[str, str], tree: Path, folder: Path) -> dict[str, str]:
    """The tree's own modules among `imported`, which maps modules from outside the tree to their files.

    `folder` is where the check ran.
    """

    def is_wrong(module: str, file: Path) -> bool:
        checkout = next((parent for parent in file.parents if (parent / ".git").exists()), None)
        if checkout and not _INSTALLED & set(file.parts) and (tree / file.relative_to(checkout)).is_file():
            return True
        return _is_stale_copy(module, file, [tree, tree / "src", folder, folder / "src"])

    return {module: file for module, file in imported.items() if is_wrong(module, Path(file))}


def _is_stale_copy(module: str, file: Path, roots: list[Path]) -> bool:
    """Whether an installed copy differs from the tree's. An equal one, as from `pip install .`, is fine."""
    for root in roots:
        if (root / "__init__.py").exists():  # A package is no import root.
            continue
        ours = root.joinpath(*module.split("."))
        if file.name == "__init__.py" and (ours / "__init__.py").is_file():
            pairs = [(path, file.parent / path.relative_to(ours)) for path in ours.rglob("*.py")]
        elif file.name == f"{ours.name}.py" and ours.with_suffix(".py").is_file():
            pairs = [(ours.with_suffix(".py"), file)]
        else:
            continue
        return any(copy.is_file() and not filecmp.cmp(own, copy, shallow=False) for own, copy in pairs)
    return False


class _Manifest(Record, frozen=True):
    name: str = ""


def node_from_outside(tree: Path) -> dict[str, str]:
    """The tree's own packages whose `node_modules` link points outside it, to another checkout."""
    packages = dict(_packages(tree, _WORKSPACE_DEPTH))
    found = {}
    for folder in packages:
        for name in filter(None, packages.values()):
            link = folder / "node_modules" / name
            target = Path(os.path.realpath(link))
            if link.exists() and not target.is_relative_to(tree) and "node_modules" not in target.parts:
                found[name] = str(target)
    return found


def _packages(folder: Path, depth: int) -> Iterator[tuple[Path, str]]:
    with suppress(OSError, ValueError, msgspec.DecodeError):  # Then it is not a package.
        yield folder, msgspec.json.decode((folder / "package.json").read_bytes(), type=_Manifest).name
    for child in folder.iterdir() if depth else ():
        if (
            child.is_dir()
            and not child.is_symlink()
            and child.name != "node_modules"
            and child.name[0] != "."
        ):
            yield from _packages(child, depth - 1)
