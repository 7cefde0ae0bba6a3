"""Finds the text of one test in its file."""

import ast


def source_of_test(test_id: str, file_text: str) -> str | None:
    """The test's definition with its decorators or attributes, or None where it cannot be found.

    `file_text` is the content of the test's file: the id up to `::`, also in `CaseResult.file`.
    """
    file, _, name = test_id.partition("::")
    if not file.endswith(".py"):
        return None
    try:
        node: ast.AST = ast.parse(file_text)
    except SyntaxError:
        return None
    for part in name.partition("[")[0].split("::"):
        found = [child for child in ast.iter_child_nodes(node) if getattr(child, "name", None) == part]
        if not found:
            return None
        node = found[-1]
    assert isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
    first = min(part.lineno for part in [node, *node.decorator_list])
    return "\n".join(file_text.split("\n")[first - 1 : node.end_lineno])
