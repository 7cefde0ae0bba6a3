"""The tests that a file defines, with the functions and groups beside them."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING

from earnest.evidence.syntax.literals import arguments_of, callee_of, value_of
from earnest.evidence.syntax.rust_items import items
from earnest.evidence.syntax.source import FUNCTIONS, Source, parts_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_REPEATED_NAME = re.compile(r" #(\d+)$")
_PLACEHOLDER = re.compile(r"%[a-z#$]|\$\{[^}]*\}|\$[\w.]+")
_JAVASCRIPT_TEST = re.compile(r"(\w+\.)?([xf]?(it|test)|specify)\b(?!\.(describe|step))")
_JAVASCRIPT_GROUP = re.compile(r"(\w+\.)?([xf]?describe|suite|context)\b")
_GO_TEST = re.compile(r"(Test|Fuzz)(?![a-z]|Main$)")


@dataclass(frozen=True)
class Definition:
    """A function, or in JavaScript a call with a title."""

    names: tuple[str, ...]
    """The names of the classes, modules or groups around it, then its own."""
    first: Node
    """Where it starts: at its first decorator or attribute."""
    node: Node
    body: Node | None
    is_test: bool

    @property
    def name(self) -> str:
        return self.names[-1]

    def text(self, source: Source) -> str:
        start = self.first.start_byte
        line = source.content[source.content.rfind(b"\n", 0, start) + 1 : start]
        indent = line[: len(line) - len(line.lstrip())]
        return textwrap.dedent((indent + source.content[start : self.node.end_byte]).decode(errors="replace"))


@lru_cache(maxsize=16)  # Called once for each of a file's tests.
def definitions_in(source: Source) -> tuple[Definition, ...]:
    finders = {"python": _in_python, "javascript": _in_javascript, "go": _in_go, "rust": _in_rust}
    return tuple(sorted(finders[source.language.family](source.root), key=lambda one: one.node.start_byte))


def definition_of(test_id: str, source: Source) -> Definition | None:
    """Where the test with a runner's id is written. The rows of a table share their function."""
    name = test_id.partition("::")[2]
    repeated, name = _REPEATED_NAME.search(name), _REPEATED_NAME.sub("", name)
    known = definitions_in(source)
    match source.language.family:
        case "javascript":
            found = _titled(known, name)
            return found[min(int(repeated[1]), len(found)) - 1 if repeated else 0] if found else None
        case "go":
            found = [one for one in known if one.name == name.partition("/")[0]]
        case "rust":  # A macro such as rstest puts its cases below the function's name.
            names = tuple(name.split("::"))
            found = [one for one in known if one.names == names[: len(one.names)]]
        case "python":  # The method may be inherited. Of two with one name, Python keeps the last.
            names = tuple(re.split(r"[\[ ]", name)[0].split("::"))
            namesakes = [one for one in known if one.name == names[-1]]
            methods = [one for one in namesakes if len(one.names) > 1]
            found = [one for one in namesakes if one.names == names] or methods or namesakes
    return found[-1] if found else None


def _titled(known: tuple[Definition, ...], name: str) -> list[Definition]:
    """The definitions with this title, or else a template for it, in the groups that match best."""
    titles = name.split(" > ")
    found = [one for one in known if f" > {name}".endswith(f" > {one.name}")]  # A title may hold " > " too.
    found = found or [one for one in known if _fills(one.name, titles[-1])]
    shared = [(len(set(one.names[:-1]) & set(titles[:-1])), -len(one.names)) for one in found]
    return [one for one, count in zip(found, shared, strict=True) if count == max(shared)]


def _fills(template: str, title: str) -> bool:
    first, *rest = _PLACEHOLDER.split(template)
    if not (rest and title.startswith(first) and title.endswith(rest[-1])):
        return False
    return all(part in title for part in rest)


def _in_python(root: Node) -> Iterator[Definition]:
    stack: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
    while stack:
        scope, names = stack.pop()
        for first in parts_of(scope):
            node = first.child_by_field_name("definition") or first
            name = text_of(node.child_by_field_name("name"))
            if node.type == "function_definition" and parts_of(node.child_by_field_name("body")):
                is_test = name.startswith("test") and not any(
                    "fixture" in text_of(d) for d in _decorators(first)
                )
                yield Definition((*names, name), first, node, node.child_by_field_name("body"), is_test)
            elif node.type != "expression_statement":
                stack.append((node, (*names, name) if node.type == "class_definition" else names))


def _decorators(node: Node) -> list[Node]:
    return [part for part in parts_of(node) if part.type == "decorator"]


def _in_go(root: Node) -> Iterator[Definition]:
    for node in parts_of(root):
        if node.type in FUNCTIONS:
            name = text_of(node.child_by_field_name("name"))
            yield Definition(
                (name,), node, node, node.child_by_field_name("body"), bool(_GO_TEST.match(name))
            )


def _in_rust(root: Node) -> Iterator[Definition]:
    stack: list[tuple[Node | None, tuple[str, ...]]] = [(root, ())]
    while stack:
        scope, names = stack.pop()
        for item in items(scope):
            if item.is_module:
                stack.append((item.body, (*names, item.name)))
            elif item.node.type == "function_item":
                yield Definition((*names, item.name), item.first, item.node, item.body, item.is_test)


def _in_javascript(root: Node) -> Iterator[Definition]:
    stack: list[tuple[Node, tuple[str, ...]]] = [(root, ())]
    while stack:
        node, names = stack.pop()
        if node.type == "call_expression" and (found := _titled_call(node, names)):
            names = found.names
            yield found
        stack += ((child, names) for child in node.named_children)


def _titled_call(call: Node, groups: tuple[str, ...]) -> Definition | None:
    arguments = arguments_of(call)
    title = value_of(arguments[0]) if len(arguments) > 1 else None
    if not isinstance(title, str):
        return None
    callee = text_of(callee_of(call))
    is_test = bool(_JAVASCRIPT_TEST.match(callee))
    function = next((argument for argument in arguments if argument.type in FUNCTIONS), None)
    if not (is_test or _JAVASCRIPT_GROUP.match(callee) or (function and callee.isidentifier())):
        return None
    body = function.child_by_field_name("body") if function else None
    return Definition((*groups, title), call, call, body, is_test)
