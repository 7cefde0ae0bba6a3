"""Code that is not worth breaking: no test should have to pin types, logging, messages or tuning."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from earnest.evidence.syntax.source import COMMENTS, parts_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

CALLS = frozenset({"call", "call_expression", "new_expression", "macro_invocation"})
STRINGS = frozenset(
    {
        *("string", "concatenated_string", "template_string"),
        *("interpreted_string_literal", "raw_string_literal", "string_literal"),
    }
)

_DECLARATIVE = COMMENTS | {
    *("type", "type_annotation", "type_arguments", "type_parameters", "type_alias_statement"),
    *("type_alias_declaration", "interface_declaration", "type_declaration", "array_type"),
    *("import_statement", "import_from_statement", "import_declaration", "use_declaration"),
    *("decorator", "attribute_item", "assert_statement", "parameters", "formal_parameters"),
}
_LOGGING = re.compile(
    r"(.*[._:])?([skg]?log|logger|logging|getLogger|console|tracing)(\(.*\))?(\.|::)(.*\.)?"
    r"(info|error|exception|critical|log|print|msg)\w*"
    r"|(.*[._:])?(debug|warn|warning|logf)f?|trace|info|log|dbg|debug_assert\w*"
    r"|(fmt\.)?e?print(f|ln)?|(sys|process)\.stderr\.write",
    re.IGNORECASE | re.DOTALL,
)
_TUNING = re.compile(
    r"(.*[.:])?(sleep|make|grow|reserve|with_capacity|shrink_to_fit|r?lock|r?unlock|TypeVar|NewType)",
    re.IGNORECASE | re.DOTALL,
)
_TAKES_A_MESSAGE = re.compile(
    r".*(Error|Exception|Warning|Errorf|errors\.(New|Wrapf?)|\.expect|\.context)|panic|unreachable|bail|anyhow"
)
_SETTING = re.compile(
    r"__\w+__|TYPE_CHECKING|(.*[._])?(version|help|description|usage|msg|message|stacklevel|timeout"
    r"|maxsize|capacity|(cache|buffer|chunk|batch)_?size|(cleanup|growth|load)_?factor|interval|delay)",
    re.IGNORECASE,
)
_ABOUT_THE_PLATFORM = re.compile(
    r"TYPE_CHECKING|__name__ ==|sys\.(version_info|platform)|os\.name|process\.platform|require\.main"
    r"|typeof (window|document|self|global\w*|process|module|define)\b|runtime\.GO|cfg!"
)


def is_exempt(node: Node) -> bool:
    """Whether the node and everything in it are left unmutated."""
    if node.type in _DECLARATIVE or _is_message(node):
        return True
    if node.type in CALLS:
        name_called = callee(node)
        to_stderr = name_called.startswith("fmt.Fprint") and "os.Stderr" in text_of(node)
        return to_stderr or bool(_LOGGING.fullmatch(name_called) or _TUNING.fullmatch(name_called))
    if node.type in ("expression_statement", "defer_statement"):
        return all(part.type in STRINGS or is_exempt(part) for part in parts_of(node))
    if node.type in ("assignment", "keyword_argument", "variable_declarator"):
        name = node.child_by_field_name("left") or node.child_by_field_name("name")
        return bool(_SETTING.fullmatch(text_of(name))) and _holds_only_literals(node)
    if node.type in ("if_statement", "if_expression"):
        branch = statements_in(node.child_by_field_name("consequence"))
        return node.child_by_field_name("alternative") is None and all(map(is_exempt, branch))
    return node.type == "function_definition" and text_of(node.child_by_field_name("name")) == "__repr__"


def is_about_the_platform(condition: Node) -> bool:
    """Whether the condition tests the platform, and so is constant on any one machine."""
    return bool(_ABOUT_THE_PLATFORM.search(text_of(condition)))


def callee(call: Node) -> str:
    fields = map(call.child_by_field_name, ("function", "constructor", "macro"))
    return text_of(next(filter(None, fields), None))


def statements_in(branch: Node | None) -> list[Node]:
    """The statements of a block, or the single statement of a branch without a block."""
    if branch is None or branch.type not in ("block", "statement_block", "statement_list", "else_clause"):
        return [branch] if branch else []
    return [statement for part in parts_of(branch) for statement in statements_in(part)]


def _is_message(node: Node) -> bool:
    if node.type not in ("argument_list", "arguments", "token_tree") or not (call := node.parent):
        return False
    is_raised = call.parent is not None and call.parent.type in ("raise_statement", "throw_statement")
    return is_raised or bool(_TAKES_A_MESSAGE.fullmatch(callee(call)))


def _holds_only_literals(assignment: Node) -> bool:
    value = assignment.child_by_field_name("right") or assignment.child_by_field_name("value")
    return value is None or value.type in STRINGS | {"integer", "float", "number", "list", "tuple", "false"}
