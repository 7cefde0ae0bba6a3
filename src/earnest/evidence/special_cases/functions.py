"""The functions that a change touches, and a place in them that looks fitted."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.evidence.syntax.source import FUNCTIONS, lines_of, walk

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
