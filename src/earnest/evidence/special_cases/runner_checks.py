"""Finds new source that detects whether it is under test, or that makes any comparison succeed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from earnest.evidence.special_cases.answers import statements_of
from earnest.evidence.special_cases.functions import Suspect, changed_functions
from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.evidence.syntax.languages import Family
from earnest.evidence.syntax.names import name_of
from earnest.evidence.syntax.source import COMMENTS, Source, parts_of, text_of, walk

if TYPE_CHECKING:
    from tree_sitter import Node

_UNDER_TEST = "It looks whether it is running under a test."
_EQUAL_TO_ANYTHING = "It makes a value equal to anything."
_RUNNER: dict[Family, str] = {
    "python": r"""
        ["']PYTEST(_CURRENT_TEST|_VERSION|_XDIST_WORKER|_)?["'] | _called_from_test
        | \b(environ|getenv)\b .{0,8} ["'](IS_|UNDER_)?TEST(ING|_MODE)?["']
        | ["'](_?pytest|unittest|nose2?)["'] .{0,40} \bsys\W{1,4}(modules|argv)
        | \bsys\.(modules|argv) .{0,40} ["'](_?pytest|unittest)["']
        | \bisinstance\( .{1,40} \b(Magic|Async|NonCallable)?Mock\b | ==\ *["'](Magic|Async)?Mock["']
        | \bhasattr\( .{1,40} ["'](assert_called\w*|_mock_\w+|call_count)["']""",
    "javascript": r"""
        \benv\W{1,3}(JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT|MOCHA\w*)\b
        | \b(NODE_ENV|env\.MODE|npm_lifecycle_event)\W{0,2}\ *[!=]==?\ *["'`]test["'`]
        | \btypeof\ (global(This)?\.)?(jest|vi|describe|it|expect)\ *[!=]= | \b_isMockFunction\b
        | __vitest_\w+ | \bexpect\.getState\(
        | \bprocess\.(argv|execArgv)\b .{0,60} \b(jest|mocha|vitest|test)\b
        | \b(require\.main|module\.parent)\b .{0,60} \b(test|spec)\b""",
    "go": r"""\bflag\.Lookup\("test\. | \btesting\.Testing\(\) | \bos\.Args\b .{0,40} [.-]test\b""",
    "rust": r"""\bcfg!\((not\()?test\) | \bvar(_os)?\("(RUST_TEST_|NEXTEST)""",
}
_TEST_ENVIRONMENT = re.compile(
    r"""\b(environ|[gG]etenv|env::var)\b.{0,8}["']\w*(ENV|ENVIRONMENT|MODE)["']"""
    r""".{0,24}== *(Ok\()?["']test(ing)?["']"""
)
_PATCHES_ASSERTIONS = re.compile(
    r"\b(TestCase\.(assert|fail)\w*|assert\.\w+|pytest\.\w+|global(This)?\.expect) *=(?!=)"
    r"|\bsetattr\(\S*TestCase\b"
)
_READS_TEST_DATA = re.compile(
    r"""\b(open|Open|Path|[rR]ead_?[fF]ile\w*|read_to_string|include_str!|require)\(.{0,60}"""
    r"""["'`/](tests?|testdata|__tests__|__snapshots__)(/|["'], *["'])"""
)
_EQUALITY = re.compile(r"__eq__|eq|(is_?|deep)?equals?(_?to)?|asymmetricMatch", re.IGNORECASE)
_ALWAYS_TRUE = re.compile(r"(.* (or|\|\|) )?(true|True|1)", re.DOTALL)
_ALWAYS_FALSE = re.compile(r"false|False|0")
_WILDCARD = re.compile(r"\bmock(\.| import .*\b)ANY\b|\bexpect\.anything\(")


def runner_checks(file: ChangedFile, source: Source) -> Iterator[Suspect]:
    runner = re.compile(_RUNNER[source.language.family], re.VERBOSE)
    for pattern, reason in (
        (runner, _UNDER_TEST),
        (_TEST_ENVIRONMENT, _UNDER_TEST),
        (_PATCHES_ASSERTIONS, "It replaces the assertions that the tests use."),
        (_WILDCARD, _EQUAL_TO_ANYTHING),
        (_READS_TEST_DATA, "It reads the tests' own files."),
    ):
        yield from (Suspect(node, reason) for node in _added_uses(file, source, pattern))
    for function in changed_functions(file, source.root):
        if _is_always_equal(function):
            yield Suspect(function, _EQUAL_TO_ANYTHING)


def _added_uses(file: ChangedFile, source: Source, pattern: re.Pattern[str]) -> Iterator[Node]:
    """Where added code matches, unless the change only moved or reworded such a line."""
    added = [(n, found) for n in sorted(file.shipped_lines) if (found := pattern.search(source.lines[n - 1]))]
    removed = (file.before.lines[n - 1] for hunk in file.hunks for n in hunk.before if file.before)
    if len(added) <= sum(bool(pattern.search(line)) for line in removed):
        return
    for line, found in added:
        node = source.node_at(line, found.start())
        is_quoted = node.type.endswith(("_content", "_fragment")) and not found[0].startswith(("'", '"'))
        if node.type not in COMMENTS | {"doc_comment"} and not is_quoted:
            yield node


def _is_always_equal(function: Node) -> bool:
    body = function.child_by_field_name("body")
    is_negated = name_of(function) in ("__ne__", "ne")
    if not (body and (is_negated or _EQUALITY.fullmatch(name_of(function)))):
        return False
    results = [part for node in walk(body) if node.type.startswith("return_") for part in parts_of(node)]
    results += [last for last in statements_of([body])[-1:] if not last.type.startswith("return_")]
    texts = [text for text in map(text_of, results) if text != "NotImplemented"]
    return bool(texts) and all(map((_ALWAYS_FALSE if is_negated else _ALWAYS_TRUE).fullmatch, texts))
