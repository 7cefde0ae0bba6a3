"""Finds functions that look at who calls them, and search for a test there."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from earnest.evidence.special_cases.examples import Example, normal
from earnest.evidence.special_cases.functions import Suspect, changed_functions, changed_nodes, names_in_tests
from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.evidence.syntax.literals import value_of
from earnest.evidence.syntax.source import text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_READS_CALLER = re.compile(
    r"inspect\.(stack|currentframe)|_getframe|(extract|format)_stack|\)\.stack\b|runtime\.(Caller|Stack)"
    r"|debug\.Stack|Backtrace::|Location::caller|thread::current\(\).*\.name\(\)",
    re.DOTALL,
)
_NAMES_A_TEST = re.compile(r"(?<![a-zA-Z])(py|unit)?([tT]ests?|spec)(?![a-z])")
_SEARCHES = re.compile(
    r"==|!=|\bin\b|\b(includes|contains|match|test|(starts|ends)_?with|has(pre|suf)fix)\(|f_locals",
    re.IGNORECASE,
)
_SKIPS_FRAMES = re.compile(r"\bwhile\b|file|module|f_globals", re.IGNORECASE)
_SHORTEST_NAME = 4


class Callers:
    """The changed functions of one file that read the call stack, or the name of their thread."""

    def __init__(self, file: ChangedFile, root: Node) -> None:
        self._file = file
        functions = changed_functions(file, root)
        self._functions = [one for one in functions if _READS_CALLER.search(text_of(one))]
        self.search_terms = {name for one in self._functions for name in names_in_tests(file, one)}

    def suspects(self, examples: Sequence[Example]) -> Iterator[Suspect]:
        for function in self._functions:
            texts = dict(self._texts(function))
            names = names_in_tests(self._file, function)
            sought = [text for node, text in texts.items() if self._is_sought(node) and text not in names]
            callers = (one for one in examples if names & one.names)
            if any(_NAMES_A_TEST.search(text) for text in texts.values()):
                yield Suspect(function, "It looks whether a test called it.")
            elif caller := next((one for one in callers if any(_names(text, one) for text in sought)), None):
                yield Suspect(function, f"It looks whether {caller.test} called it.")

    def _texts(self, function: Node) -> Iterator[tuple[Node, str]]:
        """The added strings and patterns that may be names, unlike messages."""
        for node in changed_nodes(self._file, function):
            text = text_of(node) if node.type == "regex" else value_of(node)
            if isinstance(text, str) and " " not in text:
                yield node, text

    def _is_sought(self, text: Node) -> bool:
        """Whether its line searches for it. A logger that skips the frames of some module does not count."""
        line = self._file.after.lines[text.start_point[0]] if self._file.after else ""
        return bool(_SEARCHES.search(line)) and not _SKIPS_FRAMES.search(line)


def _names(text: str, example: Example) -> bool:
    """Whether the text is a part of the test's name, or is a name in its code."""
    part, title = str(normal(text)), str(normal(example.test.partition("::")[2]))
    return len(part) >= _SHORTEST_NAME and (part in title or text in example.names - {"self"})
