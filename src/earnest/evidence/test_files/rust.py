"""Takes a Rust file apart into its source and the items that exist only for tests."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from earnest.evidence.test_files.brackets import RUST, code_only, end_of_bracket

_FOR_TESTS = re.compile(r"#\[(cfg\((all\(([^()]*,)?)?test[,)]|(\w+::)*(test|rstest)[](])")
_ATTRIBUTE = re.compile(r"\s*#(!?)\[")
_MODULE = re.compile(r"(?:pub(?:\(.*\))? )?mod (\w+)")
_DOC_COMMENT = re.compile(r"///.*|/\*\*[\s\S]*?\*/")
_PUNCTUATION = re.compile(r"[;([{]")
_ENDS_WITH_SEMICOLON = re.compile(r"\s*(pub(\(.*?\))?\s+)?(use|static|type|const(?!\s+(unsafe\s+)?fn))\b")


@dataclass(frozen=True)
class Item:
    """One item of a Rust file, such as a function or a module."""

    start: int
    """At its first attribute."""
    end: int
    attributes: str
    """Without white space."""
    header: str
    """Up to its braces or semicolon, such as `pub mod tests` or `fn adds()`."""
    body: int | None
    """Where its braces open."""

    @property
    def module(self) -> str | None:
        found = _MODULE.fullmatch(self.header)
        return found[1] if found else None


def items(text: str) -> Iterator[Item]:
    """The items of a file, or of the inside of an inline module."""
    code = code_only(text, RUST)
    start = position = 0
    while True:
        if attribute := _ATTRIBUTE.match(code, position):
            position = end_of_bracket(code, attribute.end() - 1)
            start = position if attribute[1] else start  # `#![...]` is the module's own.
            continue
        item = _item(code, start, position)
        if item is None:
            return
        yield item
        start = position = item.end


def _item(code: str, start: int, header_start: int) -> Item | None:
    attributes = "".join(code[start:header_start].split())
    position = header_start
    while mark := _PUNCTUATION.search(code, position):
        position = mark.end() if mark[0] == ";" else end_of_bracket(code, mark.start())
        if mark[0] == ";" or (mark[0] == "{" and not _ENDS_WITH_SEMICOLON.match(code, header_start)):
            header = " ".join(code[header_start : mark.start()].split())
            start = position - len(code[start:position].lstrip())
            return Item(start, position, attributes, header, mark.start() if mark[0] == "{" else None)
    return None


def mix_rust(
    source: bytes | None, tests: bytes | None, is_test_module: Callable[[str], bool]
) -> bytes | None:
    """Tests inside a file that is absent have nowhere to go."""
    if source is None:
        return None
    source_text, tests_text = (part.decode(errors="surrogateescape") for part in (source, tests or b""))
    return _mix(source_text, tests_text, is_test_module).encode(errors="surrogateescape")


def _mix(source: str, tests: str, is_test_module: Callable[[str], bool]) -> str:
    def is_for_tests(item: Item) -> bool:
        if item.module and item.body is None:  # The declaration must go wherever the module's file goes.
            return is_test_module(item.module)
        return bool(_FOR_TESTS.search(item.attributes))

    theirs = list(items(tests))
    modules = {item.module: item for item in theirs if item.module and not is_for_tests(item)}
    wanted = [item for item in theirs if is_for_tests(item)]
    parts, end = [], 0
    for item in items(source):
        gap, end = source[end : item.start], item.end
        parts.append(gap)
        if is_for_tests(item):
            # In the same place where possible: a macro must come before its uses.
            if twin := next((other for other in wanted if other.header == item.header), None):
                wanted.remove(twin)
                parts.append(tests[twin.start : twin.end])
            else:  # A doc comment with no item after it does not compile.
                rest = _DOC_COMMENT.sub("", gap)
                parts[-1] = rest if rest.strip() else ""  # Spare blank lines would fail `cargo fmt --check`.
        elif item.module and item.body is not None and item.body < end - 1:
            other = modules.get(item.module)
            inner = tests[other.body + 1 : other.end - 1] if other and other.body is not None else ""
            mixed = _mix(source[item.body + 1 : end - 1], inner, is_test_module)
            parts.append(source[item.start : item.body + 1] + mixed + source[end - 1])
        else:
            parts.append(source[item.start : end])
    added = [f"\n{tests[item.start : item.end]}\n" for item in wanted]
    return "".join([*parts, source[end:], *added])
