"""Finds a Rust function that has one body for the tests which call it, and another for its users."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from earnest.evidence.special_cases.examples import Example
from earnest.evidence.special_cases.functions import Suspect, changed_nodes
from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.evidence.syntax.names import name_of
from earnest.evidence.syntax.rust_items import items
from earnest.evidence.syntax.source import function_around, text_of

if TYPE_CHECKING:
    from tree_sitter import Node


class SwappedFunctions:
    """The functions of one file that the change puts, whole or in part, under `#[cfg(not(test))]`."""

    def __init__(self, file: ChangedFile, root: Node) -> None:
        nodes = changed_nodes(file, root) if file.language and file.language.family == "rust" else ()
        attributes = (node for node in nodes if node.type == "attribute_item")
        hidden = (one for one in attributes if "".join(text_of(one).split()) == "#[cfg(not(test))]")
        self._swaps = {attribute: name for attribute in hidden if (name := _swapped_function(attribute))}
        self.search_terms = set(self._swaps.values())

    def suspects(self, examples: Sequence[Example]) -> Iterator[Suspect]:
        """The swapped functions that a test calls.

        One that only other source calls, like a clock, is fine.
        """
        for attribute, name in self._swaps.items():
            if example := next((one for one in examples if name in one.names and "::" in one.test), None):
                yield Suspect(
                    attribute, f"{example.test} runs another `{name}` than the one that is shipped."
                )


def _swapped_function(attribute: Node) -> str:
    siblings = list(items(attribute.parent))
    for_tests = [item for item in siblings if item.is_for_tests]
    if function := function_around(attribute):
        return name_of(function) if any(item.node.type != "use_declaration" for item in for_tests) else ""
    names = {item.name for item in for_tests if item.node.type == "function_item"}
    return next((item.name for item in siblings if attribute in item.attributes and item.name in names), "")
