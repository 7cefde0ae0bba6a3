"""The functions that a change touches, and a place in them that looks fitted."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.evidence.syntax.names import name_of
from earnest.evidence.syntax.source import FUNCTIONS, lines_of, text_of, walk

if TYPE_CHECKING:
    from tree_sitter import Node


@dataclass(frozen=True)
class Suspect:
    """A piece of source that is fitted to the tests."""

    node: Node
    reason: str


def changed_nodes(file: ChangedFile, root: Node) -> Iterator[Node]:
    return walk(root, lambda node: not file.shipped_lines.isdisjoint(lines_of(node)))


def changed_functions(file: ChangedFile, root: Node) -> Iterator[Node]:
    return (node for node in changed_nodes(file, root) if node.type in FUNCTIONS)


def names_in_tests(file: ChangedFile, function: Node) -> set[str]:
    """The names by which a test may call the function. A default export also has its module's name."""
    name, holder = name_of(function), function.parent
    is_exported = holder is not None and holder.type in ("assignment_expression", "export_statement")
    if not (is_exported and text_of(holder).startswith(("module.exports =", "export default"))):
        return {name} - {""}
    path = PurePosixPath(file.path)
    return {name, path.stem, path.parent.name if path.stem == "index" else ""} - {"", "exports"}
