"""Which lines hold code that runs, as opposed to comments, docstrings, types, imports and signatures."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from earnest.evidence.syntax.source import (
    COMMENTS,
    FUNCTIONS,
    Source,
    first_line,
    lines_of,
    parts_of,
    text_of,
)

if TYPE_CHECKING:
    from tree_sitter import Node

_NEVER_RUN = COMMENTS | {
    *("import_statement", "import_from_statement", "future_import_statement", "type_alias_statement"),
    *("global_statement", "nonlocal_statement", "pass_statement", "type"),
    *(
        "type_annotation",
        "type_arguments",
        "type_parameters",
        "type_alias_declaration",
        "ambient_declaration",
    ),
    *("interface_declaration", "function_signature", "method_signature", "abstract_method_signature"),
    *("index_signature", "enum_declaration", "export_clause", "hash_bang_line", "empty_statement"),
    *("type_declaration", "const_declaration", "label_name"),
    *("use_declaration", "attribute_item", "inner_attribute_item", "struct_item", "enum_item", "type_item"),
    *("const_item", "static_item", "macro_definition"),
}
_WITH_HEADER = FUNCTIONS | {"class_definition", "class_declaration", "abstract_class_declaration", "class"}
_STATEMENT = re.compile(r"_(statement|declaration|case)$|^(elif|except|case)_clause$|^(match_arm|decorator)$")
_BLOCKS = frozenset({"block", "statement_list", "class_body"})
_KEYWORDS_THAT_RUN = frozenset({"return", "raise", "throw", "break", "continue", "yield", "fallthrough"})
_TYPE_CHECKING = re.compile(r"(\w+\.)?TYPE_CHECKING")


def statement_lines(source: Source, wanted: frozenset[int]) -> dict[int, int]:
    """Those of the wanted lines that are executable, each with the first line of its statement."""
    found: dict[int, int] = {}
    # Outside its functions, a compiled language has only declarations.
    stack = [(source.root, 1, source.language.family in ("python", "javascript"))]
    while stack:
        node, statement, runs = stack.pop()
        if wanted.isdisjoint(lines_of(node)) or (node.is_named and _never_runs(node)):
            continue
        if node.is_named and node.type in _WITH_HEADER:
            if body := node.child_by_field_name("body"):
                stack.append((body, first_line(body), True))
        elif node.child_count:
            for child in reversed(node.children):
                starts = node.type in _BLOCKS or _STATEMENT.search(child.type)
                stack.append((child, first_line(child) if starts else statement, runs))
        elif runs and (node.is_named or node.type in _KEYWORDS_THAT_RUN):
            for line in wanted.intersection(lines_of(node)):
                found.setdefault(line, statement)
    return dict(sorted(found.items()))


def _never_runs(node: Node) -> bool:
    match node.type:
        case "expression_statement":  # A docstring, "use strict" or `...`.
            return all(part.type in ("string", "concatenated_string", "ellipsis") for part in parts_of(node))
        case "assignment":  # Python's `name: type`.
            return node.child_by_field_name("right") is None
        case "public_field_definition" | "field_definition":
            return node.child_by_field_name("value") is None
        case "export_statement":
            return node.child_by_field_name("source") is not None
        case "if_statement":
            return bool(_TYPE_CHECKING.fullmatch(text_of(node.child_by_field_name("condition"))))
    return node.type in _NEVER_RUN
