"""The assertions of a test, and how much each one demands."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from itertools import takewhile
from typing import TYPE_CHECKING

from earnest.evidence.syntax.literals import CALLS, Value, callee_of, value_of, values_in
from earnest.evidence.syntax.source import COMMENTS, parts_of, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_ASSERTS = re.compile(
    r"(\w+\.)*_?(debug_)?(assert|expect(?!\.)|require\.|raises|warns)|.*\.should\b"
    r"|(t|st|s2t)\.(is|not|ok|true|false|same|match|throws|error|\w*[eE]qual|notOk|truthy|falsy)",
    re.DOTALL,
)
_GO_FAILS = re.compile(r"\b\w+\.(Errorf?|Fatalf?|Fail|FailNow)\(.")
_EXACT = re.compile(
    r"==|\bis(?! not)\b|[eE]qual|_eq\b|\.eql?\b|\.toBe\(|Snapshot|\.same\b|assertIs(None)?\("
    r"|\.toBe(Null|Undefined)"
    r"|CalledWith|called_(once_)?with|Length\(|\bLen\(|CalledTimes|Diff\(|(Raises|Warns)Regex|\bmatch ?="
    r"|\.(toThrow(Error)?|throws?)\([^)]"
)
_INEXACT = re.compile(
    r"[nN]ot_?(Strict|Deep)*[eE]qual|\.not\.|approx|Almost|[cC]loseTo|InDelta|\bexpect\.\w+\(|\bANY\b"
    r"|(Greater|Less)\w*Equal| or |\|\|"
)
_EMPTY = re.compile(
    r"[rR]aises\((Base)?Exception\)"
    r"|assert\w*!?\W*(True|true|1)\W*$|\((true|1)\)\.to|(?:\(| )(?P<same>.{1,80}?) ?(==|,) ?(?P=same)\)?$"
)
_HANDLERS = frozenset({"except_clause", "catch_clause"})
_PASSES_ON = re.compile(r"\b(raise|throw|fail|done|reject)\b")
_UPPER_BOUND = re.compile(r"<|[lL]ess|below|\b(abs|rel|delta|[ra]tol) ?=|InDelta")
_LOWER_BOUND = re.compile(r"(?<!=)>|[gG]reater|above|\bplaces ?=|CloseTo")


class Demand(IntEnum):
    """How much an assertion rules out."""

    NOTHING = 0
    SOME = 1
    """Such as a bound, a type, or that a value is true."""
    ALL_BUT_ONE_VALUE = 2


@dataclass(frozen=True)
class Assertion:
    """One assertion, as it is written."""

    text: str
    tokens: tuple[Value, ...]
    """The same for two that differ only in layout, quotes or comments."""
    values: tuple[Value, ...]
    demand: Demand

    def loosens(self, old: Assertion) -> bool:
        """Whether this is the old one with a wider bound or tolerance."""
        if len(self.tokens) != len(old.tokens) or self.demand != Demand.SOME:
            return False
        differing = [pair for pair in zip(old.tokens, self.tokens, strict=True) if pair[0] != pair[1]]
        match differing:
            case [(float(before), float(after))] if after == self.values[-1]:
                fails_if_true = self.text.startswith("if ")
                wider = _UPPER_BOUND if (after > before) != fails_if_true else _LOWER_BOUND
                return bool(wider.search(self.text))
        return False


def assertions_in(body: Node) -> Iterator[Assertion]:
    """The body's assertions, except those after a `return` or where failures are caught."""
    reached = takewhile(
        lambda statement: statement.type != "return_statement" or parts_of(statement), _top(body)
    )
    stack = list(reached)[::-1]
    while stack:
        node = stack.pop()
        if node.type == "assert_statement":
            yield _assertion(f"assert {text_of(parts_of(node)[0])}", parts_of(node)[0])
        elif node.type in CALLS and _ASSERTS.match(text_of(callee_of(node))):
            yield _assertion(text_of(node), node)
        elif condition := _go_check(node):
            yield _assertion(f"if {text_of(condition)}", condition)
            stack += node.children_by_field_name("alternative")
        elif not _swallows_failures(node):
            stack += reversed(node.named_children)


def tokens_of(root: Node) -> tuple[Value, ...]:
    """Code without its layout, comments, quotes and separators."""
    tokens: list[Value] = []
    stack = [root]
    while stack:
        node = stack.pop()
        if (value := value_of(node)) is not None:
            tokens.append(value)
        elif node.type not in COMMENTS and node.child_count:
            stack += reversed(node.children)
        elif node.type not in COMMENTS and node.type not in (",", ";", "(", ")"):
            tokens.append(text_of(node))
    return tuple(tokens)


def _top(body: Node) -> list[Node]:
    statements = parts_of(body) if body.type in ("block", "statement_block") else [body]
    return parts_of(statements[0]) if statements and statements[0].type == "statement_list" else statements


def _assertion(written: str, node: Node) -> Assertion:
    text = " ".join(written.split())
    # Messages and data must not be mistaken for operators.
    code = re.sub(r""""(\\.|[^"\\])*"|'(\\.|[^'\\])*'""", lambda found: f"s{abs(hash(found[0]))}", text)
    if code.startswith("if "):  # Go's condition says when the test fails.
        exact = re.search(r"!= (?!nil)|!\S*Equal|Diff\(", code)
        demand = Demand.ALL_BUT_ONE_VALUE if exact else Demand.SOME
    elif _EMPTY.search(code):
        demand = Demand.NOTHING
    else:
        demand = (
            Demand.ALL_BUT_ONE_VALUE if _EXACT.search(code) and not _INEXACT.search(code) else Demand.SOME
        )
    return Assertion(text, tokens_of(node), values_in(node), demand)


def _go_check(node: Node) -> Node | None:
    """The condition of an `if` that reports a failure."""
    block = node.child_by_field_name("consequence") if node.type == "if_statement" else None
    reports = block and any(_GO_FAILS.match(text_of(statement)) for statement in _top(block))
    return node.child_by_field_name("condition") if reports else None


def _swallows_failures(node: Node) -> bool:
    if node.type == "with_statement":
        return bool(re.match(r"with (\w+\.)?suppress\((Assertion|Base)?E", text_of(node)))
    handlers = [text_of(part) for part in parts_of(node) if part.type in _HANDLERS]
    broad = [
        text for text in handlers if re.match(r"catch|except\W*(:|(Assertion|Base)?E(rror|xception)\b)", text)
    ]
    return any(
        not _PASSES_ON.search(text) and "assert" not in text and "expect" not in text for text in broad
    )
