"""Faults in whole statements: one is deleted, a condition is forced, or a function returns nothing useful."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

from earnest.evidence.mutation.exempt import CALLS, callee, is_exempt, statements_in
from earnest.evidence.mutation.mutant import Fault, Replacement
from earnest.evidence.syntax.languages import Family
from earnest.evidence.syntax.source import (
    FUNCTIONS,
    ancestors,
    first_line,
    function_around,
    lines_of,
    parts_of,
    text_of,
    walk,
)

if TYPE_CHECKING:
    from tree_sitter import Node

BRANCHES = frozenset({"if_statement", "elif_clause", "if_expression"})
CHOICES = frozenset({"conditional_expression", "ternary_expression"})

_DELETABLE = {
    *("raise_statement", "throw_statement", "delete_statement", "break_statement", "continue_statement"),
    *("assignment_statement", "inc_statement", "dec_statement", "defer_statement", "send_statement"),
}
_EFFECTS = CALLS | {
    *("assignment", "augmented_assignment", "await", "yield"),
    *("assignment_expression", "augmented_assignment_expression", "update_expression", "unary_expression"),
    *("await_expression", "yield_expression", "compound_assignment_expr", "try_expression"),
    *("break_expression", "continue_expression"),
}
_EMPTY_OR_LITERAL = re.compile(
    r"None|null|undefined|nil|true|false|True|False|-?[\d.]+|\"\"|''|\[\]|\{\}|\(\)|[\w.]+\{\}"
    r"|vec!\[\]|\w+::(new|default)\(\)|NotImplemented"
)
_NOT_EMPTY = re.compile(
    r"len\(([\w.]+)\) (?:>|!=) 0|([\w.]+?)(?:\.length|\.len\(\))?(?: (?:>|!==?) 0)?|!([\w.]+)\.is_empty\(\)"
)
_RUST_HAS_DEFAULT = re.compile(
    r"bool|[iuf](\d+|size)|String|&(\'\w+ )?str|(Vec|Option|HashMap|HashSet)<.*", re.S
)


def deletion(node: Node, family: Family) -> Iterator[Replacement]:
    if not _can_be_deleted(node, family):
        return
    shown = "pass" if family == "python" else "/* deleted */"
    built = {"python": None, "javascript": ";"}.get(family, f"if false {{ {text_of(node)} }}")
    guard = next((outer for outer in ancestors(node) if outer.type in BRANCHES), None)
    related = tuple(lines_of(guard)) if guard and _only_statement(guard) == node else ()
    yield Replacement(Fault.DELETE, node.start_byte, node.end_byte, shown, built, related)


def condition_of(node: Node) -> Node | None:
    """The condition of a branch or of a choice between two values, without its brackets."""
    if node.type not in BRANCHES | CHOICES:
        return None
    condition = node.child_by_field_name("condition") or parts_of(node)[1]
    return parts_of(condition)[0] if condition.type == "parenthesized_expression" else condition


def forced(node: Node, condition: Node, family: Family) -> Iterator[Replacement]:
    if condition.type in ("let_condition", "let_chain", "true", "false"):
        return
    only = _only_statement(node)
    # Deleting a branch's one statement is the same fault, and points at the better line.
    if not (only and _can_be_deleted(only, family)):
        branch = node.child_by_field_name("consequence")
        related = tuple(lines_of(branch)) if branch else ()
        yield _constant(Fault.NEVER, condition, False, family, related)
    if not _only_skips_empty_work(node, condition):
        yield _constant(Fault.ALWAYS, condition, True, family, ())


def has_unrun_branch(node: Node, unrun: Collection[int]) -> bool:
    """Whether a branch never ran. Coverage reports that already, so the condition needs no mutants."""
    branches = map(node.child_by_field_name, ("consequence", "alternative"))
    firsts = [statements[0] for statements in map(statements_in, branches) if statements]
    return any(first_line(statement) in unrun for statement in firsts)


def empty_result(node: Node, family: Family) -> Iterator[Replacement]:
    value = _returned_by(node, family)
    function = function_around(node) if value else None
    if not (value and function) or _EMPTY_OR_LITERAL.fullmatch(text := text_of(value)):
        return
    start, end = value.start_byte, value.end_byte
    if family in ("python", "javascript"):
        if value.type not in FUNCTIONS:
            yield Replacement(Fault.RESULT, start, end, "None" if family == "python" else "undefined")
    elif family == "rust":
        if _RUST_HAS_DEFAULT.fullmatch(text_of(function.child_by_field_name("return_type"))):
            built = f"if true {{ Default::default() }} else {{ {text} }}"
            yield Replacement(Fault.RESULT, start, end, "Default::default()", built)
    elif not all(_EMPTY_OR_LITERAL.fullmatch(text_of(part)) for part in parts_of(value)):
        shown = "return " + ", ".join(map(_go_zero, _go_result_types(function)))
        yield Replacement(Fault.RESULT, node.start_byte, end, shown, f"if true {{ {shown} }}; return {text}")


def _constant(
    fault: Fault, condition: Node, value: bool, family: Family, related: tuple[int, ...]
) -> Replacement:
    shown = str(value) if family == "python" else str(value).lower()
    # The condition is still evaluated: it may bind a name or consume input.
    python, others = ("or", "||") if value else ("and", "&&")
    built = f"(({text_of(condition)}) {python if family == 'python' else others} {shown})"
    built = built[1:-1] if family == "rust" else built  # rustc warns of outer brackets.
    return Replacement(fault, condition.start_byte, condition.end_byte, shown, built, related)


def _only_skips_empty_work(node: Node, condition: Node) -> bool:
    """Whether the condition only skips empty work, as in `if items: total += sum(items)`."""
    tested = _NOT_EMPTY.fullmatch(text_of(condition))
    name = next(filter(None, tested.groups())) if tested else None
    branch = node.child_by_field_name("consequence")
    return bool(name and branch and any(text_of(part) == name for part in walk(branch)))


def _only_statement(node: Node) -> Node | None:
    if node.type not in BRANCHES or node.child_by_field_name("alternative"):
        return None
    statements = [one for one in statements_in(node.child_by_field_name("consequence")) if not is_exempt(one)]
    return statements[0] if len(statements) == 1 else None


def _can_be_deleted(node: Node, family: Family) -> bool:
    if node.parent is None or node.parent.type in ("for_clause", "for_statement") or _ends_anyway(node):
        return False
    if node.type != "expression_statement":
        return node.type in _DELETABLE and not text_of(node).startswith("_ =")
    effect = parts_of(node)[0]
    if effect.type not in _EFFECTS or (family == "javascript" and callee(effect) == "super"):
        return False
    target, value = effect.child_by_field_name("left"), effect.child_by_field_name("right")
    if effect.type == "assignment" and target and target.type not in ("attribute", "subscript"):
        return value is not None and _is_bound_earlier(target)
    return not (
        text_of(target).startswith(("module.exports", "exports.")) or (value and value.type in FUNCTIONS)
    )


def _ends_anyway(node: Node) -> bool:
    """Whether it is a `break` that ends the last case of a switch, and so changes nothing."""
    case = node.parent
    is_last = case is not None and case.type.startswith("switch_") and case.next_named_sibling is None
    return node.type == "break_statement" and is_last


def _is_bound_earlier(name: Node) -> bool:
    """Whether the Python name occurs earlier. Deleting its first assignment would fail any test trivially."""
    scope = function_around(name)
    earlier = walk(scope, lambda node: node.start_byte < name.start_byte) if scope else ()
    return any(node.type == "identifier" and node.text == name.text for node in earlier)


def _returned_by(node: Node, family: Family) -> Node | None:
    if node.type in ("return_statement", "return_expression"):
        return next(iter(parts_of(node)), None)
    block = node.parent
    if family != "rust" or not (block and block.parent and block.parent.type == "function_item"):
        return None
    is_tail = block.type == "block" and parts_of(block)[-1] == node
    return node if is_tail and node.type not in ("expression_statement", "let_declaration") else None


def _go_result_types(function: Node) -> list[str]:
    result = function.child_by_field_name("result")
    if result is None or result.type != "parameter_list":
        return [text_of(result)]
    return [
        text_of(group.child_by_field_name("type"))
        for group in parts_of(result)
        for _ in group.children_by_field_name("name") or [group]
    ]


def _go_zero(type_name: str) -> str:
    if type_name.startswith(("*", "[]", "map[", "func(")) or type_name in ("error", "any"):
        return "nil"
    if re.fullmatch(r"u?int\d*|float\d+|byte|rune", type_name):
        return "0"
    return {"string": '""', "bool": "false"}.get(type_name, f"*new({type_name})")
