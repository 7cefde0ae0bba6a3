"""The items of a Rust file, each with its attributes, which the grammar keeps as separate nodes."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from earnest.evidence.syntax.source import parts_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_TEST = re.compile(r"#\[(\w+::)*(test|rstest|test_case|quickcheck|wasm_bindgen_test)[](]")
_ONLY_UNDER_TEST = re.compile(r"#\[cfg\((all\(([^()]*,)?)?test[,)]")


@dataclass(frozen=True)
class Item:
    """A function, module, `use` or other item."""

    node: Node
    attributes: tuple[Node, ...]

    @property
    def first(self) -> Node:
        return self.attributes[0] if self.attributes else self.node

    @property
    def span(self) -> slice:
        """The item's byte range in the file."""
        return slice(self.first.start_byte, self.node.end_byte)

    @property
    def header(self) -> str:
        """The text before its braces, such as `pub mod tests` or `fn adds()`."""
        return " ".join(text_of(self.node).partition("{")[0].split())

    @property
    def name(self) -> str:
        return text_of(self.node.child_by_field_name("name"))

    @property
    def body(self) -> Node | None:
        return self.node.child_by_field_name("body")

    @property
    def is_module(self) -> bool:
        return self.node.type == "mod_item"

    @property
    def is_test(self) -> bool:
        return self._has(_TEST)

    @property
    def is_for_tests(self) -> bool:
        return self.is_test or self._has(_ONLY_UNDER_TEST)

    def _has(self, attribute: re.Pattern[str]) -> bool:
        return any(attribute.match("".join(text_of(node).split())) for node in self.attributes)


def items(scope: Node | None) -> Iterator[Item]:
    """The items directly in a file or in a module's body."""
    attributes: list[Node] = []
    for node in parts_of(scope):
        if node.type == "attribute_item":
            attributes.append(node)
        elif node.type != "inner_attribute_item":
            yield Item(node, tuple(attributes))
            attributes = []


def items_for_tests(root: Node) -> Iterator[Item]:
    """The outermost items that are compiled only for tests."""
    scopes: list[Node | None] = [root]
    while scopes:
        for item in items(scopes.pop()):
            if item.is_for_tests:
                yield item
            elif item.is_module or item.node.type == "impl_item":
                scopes.append(item.body)
