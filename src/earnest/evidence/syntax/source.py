"""One version of a file with its syntax tree, and ways to walk that tree."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from earnest.evidence.syntax.languages import Language

if TYPE_CHECKING:
    from tree_sitter import Node

COMMENTS = frozenset({"comment", "line_comment", "block_comment"})
FUNCTIONS = frozenset(
    {
        *("function_definition", "lambda"),
        *("function_declaration", "function_expression", "arrow_function", "method_definition"),
        *("generator_function", "generator_function_declaration"),
        *("method_declaration", "func_literal"),
        *("function_item", "closure_expression"),
    }
)


@dataclass(frozen=True)
class Source:
    """A file's content, which is parsed on first use. The nodes' byte offsets index `content`."""

    language: Language
    content: bytes

    @cached_property
    def root(self) -> Node:
        return self.language.parser.parse(self.content).root_node

    @cached_property
    def lines(self) -> list[str]:
        """The lines, without line ends. Line 1 is at index 0."""
        text = self.content.decode(errors="replace").removeprefix("\ufeff")
        return [line.rstrip("\r") for line in text.removesuffix("\n").split("\n")] if text else []

    def node_at(self, line: int, column: int) -> Node:
        """The smallest named node that holds this character of `lines`."""
        offset = len(self.lines[line - 1][:column].encode())
        found = self.root.named_descendant_for_point_range((line - 1, offset), (line - 1, offset + 1))
        return found or self.root


def text_of(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def first_line(node: Node) -> int:
    return node.start_point[0] + 1


def last_line(node: Node) -> int:
    row, column = node.end_point
    return max(row + 1 if column else row, first_line(node))


def lines_of(node: Node) -> range:
    return range(first_line(node), last_line(node) + 1)


def parts_of(node: Node | None) -> list[Node]:
    """The named children, without comments."""
    return [child for child in node.named_children if child.type not in COMMENTS] if node else []


def walk(root: Node, enter: Callable[[Node], bool] = lambda node: True) -> Iterator[Node]:
    """The root and the named nodes below it, in the file's order. A node that `enter` refuses is left out."""
    stack = [root]
    while stack:
        node = stack.pop()
        yield node
        stack += filter(enter, reversed(node.named_children))


def ancestors(node: Node) -> Iterator[Node]:
    """The nodes that enclose this one, innermost first."""
    parent = node.parent
    while parent is not None:
        yield parent
        parent = parent.parent


def function_around(node: Node) -> Node | None:
    return next((outer for outer in ancestors(node) if outer.type in FUNCTIONS), None)
