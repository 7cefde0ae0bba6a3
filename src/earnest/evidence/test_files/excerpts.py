"""Finds the text of one test in its file."""

import ast
import re
import textwrap
import warnings
from functools import lru_cache

from earnest.evidence.test_files.brackets import GO, JAVASCRIPT, code_only, end_of_bracket
from earnest.evidence.test_files.rust import items

_REPEATED_NAME = re.compile(r" #(\d+)$")
_TITLED_CALL = re.compile(r"""\(\s*(["'`])((?:\\.|(?!\1)[^\\\n])*)\1\s*,""")
_PLACEHOLDER = re.compile(r"%[a-z#$]|\$\{[^}]*\}|\$[\w.]+")
_CALLEE = re.compile(r"\b(?:[xf]?(?:it|test|describe)|suite|context)(?:\.\w+)*(?=\s*[(`])")

_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def source_of_test(test_id: str, file_text: str) -> str | None:
    """The test's definition with its decorators or attributes, or None where it cannot be found.

    `file_text` is the content of the test's file: the id up to `::`, also in `CaseResult.file`.
    """
    file, _, name = test_id.partition("::")
    finders = {"py": _in_python, "go": _in_go, "rs": _in_rust}
    found = finders.get(file.rpartition(".")[2], _in_javascript)(name, file_text)
    return textwrap.dedent(found) if found else None


@lru_cache(maxsize=4)  # A file is asked for each of its tests in turn.
def _parse(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.removeprefix("\ufeff"))
    except (SyntaxError, ValueError, RecursionError):
        return None


_code_only = lru_cache(maxsize=4)(code_only)


def _in_python(name: str, text: str) -> str | None:
    module = _parse(text)
    if module is None:
        return None
    *classes, function = re.split(r"[\[ ]", name)[0].split("::")
    scope: ast.AST = module
    for part in classes:
        scope = _definition(scope, part) or scope
    node = _definition(scope, function) or _definition(module, function)  # It may be inherited.
    if node is None:
        return None
    first = min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
    return "\n".join(text.split("\n")[first - 1 : node.end_lineno])


def _definition(scope: ast.AST, name: str) -> _Definition | None:
    """The last of the outermost, since that is the one that Python keeps."""
    level = [scope]
    while level := [
        child for node in level for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr)
    ]:
        if named := [node for node in level if isinstance(node, _Definition) and node.name == name]:
            return named[-1]
    return None


def _in_go(name: str, text: str) -> str | None:
    code = _code_only(text, GO)
    function = _REPEATED_NAME.sub("", name).partition("/")[0]
    found = re.search(rf"\bfunc {re.escape(function)}\([^{{]*", code)
    return text[found.start() : end_of_bracket(code, found.end())] if found else None


def _in_rust(name: str, text: str) -> str | None:
    first, _, rest = _REPEATED_NAME.sub("", name).partition("::")
    for item in items(text):
        if rest and item.module == first and item.body is not None:
            return _in_rust(rest, text[item.body + 1 : item.end - 1])
        if re.search(rf"\bfn {re.escape(first)}\b", item.header):
            return _with_indent(text, item.start, item.end)
    return None


def _in_javascript(name: str, text: str) -> str | None:
    code = _code_only(text, JAVASCRIPT)
    *groups, title = _REPEATED_NAME.sub("", name).split(" > ")
    start, end = 0, len(text)
    for group in groups:  # One that is not found is a project's name, or is computed.
        if calls := _calls(group, text, code, start, end):
            start, end = calls[0] + 1, end_of_bracket(code, calls[0])
    calls = _calls(title, text, code, start, end)
    repeated = _REPEATED_NAME.search(name)
    if not calls:
        return None
    opening = calls[min(int(repeated[1]), len(calls)) - 1 if repeated else 0]
    callees = [callee.start() for callee in _CALLEE.finditer(code, start, opening + 1)]
    return _with_indent(text, callees[-1] if callees else opening, end_of_bracket(code, opening))


def _calls(title: str, text: str, code: str, start: int, end: int) -> list[int]:
    """Where the calls open that have this title, or else a template that gives it."""
    written = {
        call.start(): re.sub(r"\\(.)", r"\1", call[2])
        for call in _TITLED_CALL.finditer(text, start, end)
        if code[call.start()] == "("
    }
    exact = [position for position, literal in written.items() if literal == title]
    return exact or [position for position, literal in written.items() if _fills(literal, title)]


def _fills(template: str, title: str) -> bool:
    return bool(re.fullmatch(".*".join(map(re.escape, _PLACEHOLDER.split(template))), title))


def _with_indent(text: str, start: int, end: int) -> str:
    line = text[text.rfind("\n", 0, start) + 1 : start]
    return line[: len(line) - len(line.lstrip())] + text[start:end]
