"""The values that each test passes in, and those that it may expect."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.evidence.syntax.definitions import definitions_in
from earnest.evidence.syntax.literals import SEQUENCES, Value, callee_of, last_name, value_of
from earnest.evidence.syntax.rust_items import items_for_tests
from earnest.evidence.syntax.source import ancestors, first_line, last_line, parts_of, text_of, walk

if TYPE_CHECKING:
    from tree_sitter import Node

_ASSERTS = re.compile(
    r"(^|\.)(assert\w*|require|should)($|\.)|^\.(to[A-Z]\w*|equal|eql)$|^t\.(is|\w*[eE]quals?|same)$"
)
_DESCRIBES = re.compile(r"^(it|test|describe|require|import)$|^[tb]\.(Run|(Error|Fatal|Log|Skip)f?)$")
_RENAMED = re.compile(r"\b(\w+) as (\w+)")
_DEFAULT_IMPORT = re.compile(r"""\b(\w+)\s*(?:=\s*require\(| from\s*)["'](\.[^"']*)["']""")
_WORD = re.compile(r"[^\W_]+")


def normal(value: Value) -> Value:
    """A text without its case, spaces and punctuation, which code may strip before it compares."""
    return ("".join(_WORD.findall(value.casefold())) or value) if isinstance(value, str) else value


def words_of(value: Value) -> list[str]:
    return _WORD.findall(value.casefold() if isinstance(value, str) else f"{value:.15g}")


@dataclass
class Example:
    """One test, together with the tables, fixtures and helpers of its file."""

    test: str
    is_new: bool
    """The change added or altered it."""
    names: set[str] = field(default_factory=set)
    inputs: set[Value] = field(default_factory=set)
    lengths: set[Value] = field(default_factory=set)
    """The lengths of the strings and lists among its inputs."""
    passed_to: dict[Value, set[str]] = field(default_factory=lambda: defaultdict(set))
    """Each of its literals, with the functions that it is an argument of. "" stands for none."""

    @cached_property
    def normal_inputs(self) -> set[Value]:
        return set(map(normal, self.inputs))

    @cached_property
    def input_words(self) -> set[str]:
        return {word for value in self.inputs for word in words_of(value)}

    @cached_property
    def input_texts(self) -> dict[str, Value]:
        """Each input by its letters and digits, the longest first."""
        texts = (("".join(words_of(value)), value) for value in sorted(self.inputs, key=str))
        return dict(sorted((pair for pair in texts if pair[0]), key=lambda pair: -len(pair[0])))

    def expects(self, value: Value, function: str) -> bool:
        return bool(self.passed_to.get(value, set()) - {function})

    def arguments_of(self, function: str) -> set[Value]:
        return {value for value, functions in self.passed_to.items() if function in functions}

    def add(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if node.type.endswith("identifier"):
                self.names.add(text_of(node))
            elif node.type in SEQUENCES:
                self.lengths.add(len(parts_of(node)))
            elif (value := value_of(node)) is not None:
                self._add_literal(value, _receiver_of(node))
                if _is_repeat_count(node):
                    self.lengths.add(value)

    def unaliased(self, aliases: Mapping[str, str]) -> Example:
        """This example, with import aliases resolved to the functions' original names."""
        for alias in self.names & aliases.keys():
            self.names.add(aliases[alias])
            for functions in self.passed_to.values():
                if alias in functions:
                    functions.remove(alias)
                    functions.add(aliases[alias])
        return self

    def including(self, shared: Example) -> Example:
        for value, functions in shared.passed_to.items():
            self.passed_to[value] |= functions
        self.inputs |= shared.inputs
        self.lengths |= shared.lengths
        return self

    def _add_literal(self, value: Value, receiver: str) -> None:
        if _DESCRIBES.search(receiver):
            return
        self.passed_to[value].add(receiver.rpartition(".")[2])
        if not _ASSERTS.search(receiver):
            self.inputs.add(value)
            self.lengths.add(len(value) if isinstance(value, str) else 0)


def examples_in(file: ChangedFile, terms: Collection[str]) -> Iterator[Example]:
    """The file's new tests, the old ones that hold one of the terms, and what lies outside its tests."""
    if not (file.after and file.may_hold_tests):
        return
    tests = [one for one in definitions_in(file.after) if one.is_test]
    starts = {node for test in tests for node in (test.first, test.node)}
    whole = file.after.root
    roots = [whole] if file.role == "test" else [item.node for item in items_for_tests(whole)]
    aliases = _aliases(file.after.content.decode(errors="replace"), terms)
    shared = Example(file.path, bool(file.added_lines))
    shared.add(node for root in roots if root not in starts for node in walk(root, lambda n: n not in starts))
    for test in tests:
        is_new = not file.added_lines.isdisjoint(range(first_line(test.first), last_line(test.node) + 1))
        text = test.text(file.after)
        if is_new or any(term in text for term in (*terms, *aliases)):
            example = Example(f"{file.path}::{test.name}", is_new)
            # Python's decorators hold the function. Rust's attributes stand before it.
            example.add(node for part in {test.first, test.node} for node in walk(part))
            yield example.including(shared).unaliased(aliases)
    yield shared.unaliased(aliases)


def _aliases(text: str, terms: Collection[str]) -> dict[str, str]:
    """Maps the file's import aliases to the terms. A default export goes by its module's name."""
    names = {alias: name for name, alias in _RENAMED.findall(text)}
    for alias, module in _DEFAULT_IMPORT.findall(text):
        names[alias] = module.rpartition("/")[2].partition(".")[0] or "index"
    return {alias: name for alias, name in names.items() if name in terms and name != alias}


def _is_repeat_count(literal: Node) -> bool:
    """Whether it is the 12 of `[0; 12]`, `[0] * 12`, `Array(12)` or `"a".repeat(12)`."""
    before = literal.prev_sibling
    if before is None or before.type != "(":
        return before is not None and before.type in (";", "*")
    return literal.parent is not None and last_name(literal.parent.prev_sibling) in ("Array", "repeat")


def _receiver_of(literal: Node) -> str:
    """The function that a literal is passed to: `assert` in a bare assertion, "" in a variable."""
    for outer in ancestors(literal):
        if outer.type in ("argument_list", "arguments") and outer.parent:
            callee = text_of(callee_of(outer.parent))
            return (
                callee if len(callee) < 40 and "(" not in callee else f".{last_name(callee_of(outer.parent))}"
            )
        if (
            outer.type == "token_tree"
            and text_of(outer).startswith("(")
            and (name := outer.prev_named_sibling)
        ):
            return last_name(name) if name.type == "identifier" else ""
        if outer.type == "assert_statement":
            return "assert"
        if outer.type in ("block", "statement_block"):
            break
    return ""
