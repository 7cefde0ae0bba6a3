"""Tells whether an expression has a fixed value, following names to their one assignment."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from earnest.evidence.syntax.literals import CALLS, STRINGS, Value, callee_of, unwrapped, value_of
from earnest.evidence.syntax.names import assignment_in
from earnest.evidence.syntax.source import FUNCTIONS, ancestors, function_around, parts_of, text_of, walk

if TYPE_CHECKING:
    from tree_sitter import Node

UPDATES = frozenset(
    {
        *("augmented_assignment", "augmented_assignment_expression", "compound_assignment_expr"),
        *("update_expression", "inc_statement", "dec_statement"),
    }
)
_NAMES = frozenset({"identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern"})
_RECEIVERS = frozenset({"self", "this", "cls"})
_MEMBERS = frozenset({"attribute", "member_expression", "selector_expression", "field_expression"})
_TYPES = re.compile(r"^type$|_type$|^type_(annotation|arguments)$")
_CONVERSION = re.compile(r"\|&?(\w+)\| *(\1\.\w+\(\)|[\w:]+\(\*?\1\))")
_MOST_NAMES_FOLLOWED = 3


def parameters_of(function: Node) -> set[str]:
    """The function's parameter names, except `self`."""
    declared = function.child_by_field_name("parameters") or function.child_by_field_name("parameter")
    nodes = walk(declared, lambda node: not _TYPES.search(node.type)) if declared else ()
    return {text_of(node) for node in nodes if node.type in _NAMES} - _RECEIVERS


def names_used(root: Node) -> Iterator[Node]:
    """The variables that an expression reads: not the names of members, keyword arguments or types."""
    for node in walk(root, lambda node: not _TYPES.search(node.type)):
        if node.type in _NAMES or node.type in _RECEIVERS:
            parent = node.parent
            labels = (parent.child_by_field_name(field) for field in ("attribute", "name")) if parent else ()
            if node not in labels:
                yield node


class Constants:
    """The assignments of one file."""

    def __init__(self, root: Node) -> None:
        self._root = root
        self._scopes: dict[Node, dict[str, list[Node | None]]] = {}

    def resolve(self, node: Node) -> Node:
        """What a name stands for if it is assigned once, else the node itself."""
        node = unwrapped(node)
        for _ in range(_MOST_NAMES_FOLLOWED):
            value = self._only_value(node) if node.type in _NAMES or node.type in _MEMBERS else None
            if value is None:
                break
            node = value
        return node

    def values(self, root: Node, depth: int = _MOST_NAMES_FOLLOWED) -> tuple[Value, ...] | None:
        """The literals that make up a fixed value. None if it depends on a variable."""
        found: list[Value] = []
        variables = set(names_used(root))
        for node in walk(root, lambda node: not _is_conversion(node)):
            if node.type in FUNCTIONS or (node.type in STRINGS and not variables.isdisjoint(walk(node))):
                return None
            if (value := value_of(node)) is not None:
                found.append(value)
            elif node in variables and not _is_called(node):
                assigned = self._only_value(node)
                inner = self.values(assigned, depth - 1) if assigned and depth else None
                if inner is None and (assigned or not _is_namespace(node)):
                    return None
                found += inner or ()
        return tuple(found)

    def _assigned_in(self, scope: Node) -> dict[str, list[Node | None]]:
        """The values assigned to each variable in a scope.

        None stands for a parameter or an in-place update.
        """
        if scope not in self._scopes:
            assigned = self._scopes[scope] = defaultdict(
                list, {name: [None] for name in parameters_of(scope)}
            )
            for node in walk(scope, lambda node: node.type not in FUNCTIONS):
                if pair := assignment_in(node):
                    assigned[text_of(pair[0])].append(pair[1])
                elif node.type in UPDATES:
                    assigned[text_of(parts_of(node)[0])].append(None)
        return self._scopes[scope]

    def _only_value(self, name: Node) -> Node | None:
        text = text_of(name)
        if name.type in _MEMBERS:  # A constant of the class.
            owner, _, text = text.partition(".")
            if owner not in _RECEIVERS or not text.isupper():
                return None
        for scope in (*(outer for outer in ancestors(name) if outer.type in FUNCTIONS), None):
            if values := self._assigned_in(scope or self._root).get(text):
                only = values[0] if len(values) == 1 else None
                is_later = only and scope == function_around(name) and only.end_byte > name.start_byte
                return None if is_later else only
        return None


def _is_conversion(node: Node) -> bool:
    """Whether it is a closure such as `|text| text.to_string()`, which leaves fixed values fixed."""
    return node.type == "closure_expression" and bool(_CONVERSION.fullmatch(text_of(node)))


def is_variable(name: Node) -> bool:
    return not (_is_called(name) or _is_namespace(name))


def _is_called(name: Node) -> bool:
    parent, after = name.parent, name.next_sibling
    if parent and parent.type == "token_tree":  # The grammar leaves a Rust macro's arguments as raw tokens.
        return after is not None and text_of(after).startswith(("!", "(", ":"))
    return bool(parent and parent.type in CALLS and callee_of(parent) == name)


def _is_namespace(name: Node) -> bool:
    """Whether it names a type, variant or package that builds values, such as `Decimal` or `errors`."""
    text = text_of(name)
    in_path = name.parent is not None and name.parent.type == "scoped_identifier"
    return (
        in_path or text[:1].isupper() or text in ("errors", "fmt", "time", "datetime", "decimal", "np", "big")
    )
