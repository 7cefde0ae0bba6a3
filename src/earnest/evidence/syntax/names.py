"""Assignments and loops, and the names that they give to values and functions."""

from __future__ import annotations

from typing import TYPE_CHECKING

from earnest.evidence.syntax.literals import last_name, unwrapped
from earnest.evidence.syntax.source import ancestors, parts_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_ASSIGNMENTS = {
    **dict.fromkeys(("assignment", "assignment_expression", "assignment_statement"), ("left", "right")),
    "short_var_declaration": ("left", "right"),
    **dict.fromkeys(("variable_declarator", "var_spec", "const_spec"), ("name", "value")),
    **dict.fromkeys(("const_item", "static_item", "named_expression"), ("name", "value")),
    "field_definition": ("property", "value"),
    "public_field_definition": ("name", "value"),
    "let_declaration": ("pattern", "value"),
}


def assignment_in(node: Node) -> tuple[Node, Node] | None:
    """The target and the value, if the node assigns or declares."""
    if node.type not in _ASSIGNMENTS:
        return None
    target, value = (node.child_by_field_name(field) for field in _ASSIGNMENTS[node.type])
    return (unwrapped(target), unwrapped(value)) if target and value else None


def looped_over(name: Node) -> Node | None:
    """The collection that a loop around this variable takes it from."""
    for outer in ancestors(name) if name.type == "identifier" else ():
        for loop in (outer, *parts_of(outer)) if outer.type.startswith(("for_", "generator_e")) else ():
            target = loop.child_by_field_name("left") or loop.child_by_field_name("pattern")
            if target and text_of(target).removeprefix("_, ") == text_of(name):
                return loop.child_by_field_name("right") or loop.child_by_field_name("value")
    return None


def name_of(node: Node) -> str:
    """The name of a function, or of the variable or property that it is assigned to. May be empty."""
    if name := node.child_by_field_name("name"):
        return text_of(name)
    for holder in filter(None, (node, node.parent)):
        if pair := assignment_in(holder):
            return last_name(pair[0])
        if holder.type == "pair":
            return last_name(holder.child_by_field_name("key"))
    return ""
