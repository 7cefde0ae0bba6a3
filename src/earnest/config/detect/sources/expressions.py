"""Evaluates the `${{ }}` expressions of GitHub and Gitea workflows, as far as the file alone decides them."""

import ast
import re
from collections.abc import Callable, Mapping
from typing import Any

_UNKNOWN = object()
_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}", re.DOTALL)
_TOKEN = re.compile(r"'((?:[^']|'')*)'|([A-Za-z_][\w.*-]*)(\s*\()?|&&|\|\||!(?!=)|\n")
_OPERATORS = {"&&": " and ", "||": " or ", "!": " ~", "\n": " "}
_CONSTANTS = {"true": True, "false": False, "null": ""}
_STATUS = {"success": True, "always": True, "failure": False, "cancelled": False}
_COMPARISONS: dict[str, Callable[[str, str], bool]] = {
    "startswith": str.startswith,
    "endswith": str.endswith,
    "contains": str.__contains__,
}
_LONGEST = 1000

Context = Mapping[str, Any]
"""By dotted name, such as `matrix.os`."""


def may_hold(condition: object, context: Context) -> bool:
    """Whether an `if` condition may be true. False only if it is known to be false."""
    return condition is None or bool(_evaluate(_EXPRESSION.sub(r"(\1)", as_text(condition)), context))


def filled(text: object, context: Context) -> str:
    """The text with its expressions evaluated. One whose value is not known stays as it is."""

    def value(found: re.Match[str]) -> str:
        result = _evaluate(found[1], context)
        return found[0] if result is _UNKNOWN else as_text(result)

    return _EXPRESSION.sub(value, as_text(text))


def as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)


def _evaluate(expression: str, context: Context) -> object:
    """Evaluates an expression with Python's parser, whose syntax is close. Nothing is executed."""

    def as_python(token: re.Match[str]) -> str:
        if token[1] is not None:
            return repr(token[1].replace("''", "'"))
        if token[2]:
            return f"{token[2].lower()}(" if token[3] else f"lookup({token[2]!r})"
        return _OPERATORS[token[0]]

    if len(expression) > _LONGEST:
        return _UNKNOWN
    try:
        return _value(ast.parse(_TOKEN.sub(as_python, expression).strip(), mode="eval").body, context)
    except (SyntaxError, ValueError, RecursionError):
        return _UNKNOWN


def _value(node: ast.expr, context: Context) -> object:
    match node:
        case ast.Constant(value):
            return value
        case ast.Call(ast.Name("lookup"), [ast.Constant(str(name))]):
            unset = "" if name.startswith(("matrix.", "inputs.")) else _UNKNOWN
            return _CONSTANTS.get(name, context.get(name, unset))
        case ast.Call(ast.Name(name), []):
            return _STATUS.get(name, _UNKNOWN)
        case ast.Call(ast.Name(name), [left, right]) if name in _COMPARISONS:
            return _compare(_COMPARISONS[name], _value(left, context), _value(right, context))
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as operator], [right]):
            compare = str.__eq__ if isinstance(operator, ast.Eq) else str.__ne__
            return _compare(compare, _value(left, context), _value(right, context))
        case ast.UnaryOp(ast.Invert(), operand):
            inner = _value(operand, context)
            return inner if inner is _UNKNOWN else not inner
        case ast.BoolOp(operator, operands):
            values = [_value(operand, context) for operand in operands]
            deciding = (value for value in values if bool(value) == isinstance(operator, ast.Or))
            return next(deciding, _UNKNOWN if _UNKNOWN in values else values[-1])
    return _UNKNOWN


def _compare(compare: Callable[[str, str], bool], left: object, right: object) -> object:
    if _UNKNOWN in (left, right):
        return _UNKNOWN
    return compare(as_text(left).lower(), as_text(right).lower())
