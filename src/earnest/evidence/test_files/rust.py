"""Takes a Rust file apart into its source and the items that exist only for tests."""

import re
from collections.abc import Callable

from earnest.evidence.syntax.languages import RUST
from earnest.evidence.syntax.rust_items import Item, items
from earnest.evidence.syntax.source import Source

_DOC_COMMENT = re.compile(rb"///.*|/\*\*[\s\S]*?\*/")


def mix_rust(
    source: bytes | None, tests: bytes | None, is_test_module: Callable[[str], bool]
) -> bytes | None:
    """The file with the source of one version and the test items of the other. None if `source` is None."""
    return None if source is None else _mix(source, tests or b"", is_test_module)


def _mix(source: bytes, tests: bytes, is_test_module: Callable[[str], bool]) -> bytes:
    def is_for_tests(item: Item) -> bool:
        if item.is_module and item.body is None:  # The declaration must go wherever the module's file goes.
            return is_test_module(item.name)
        return item.is_for_tests

    theirs = list(items(Source(RUST, tests).root))
    modules = [item for item in theirs if item.is_module and item.body and not is_for_tests(item)]
    wanted = [item for item in theirs if is_for_tests(item)]
    parts, end = [], 0
    for item in items(Source(RUST, source).root):
        gap, end = source[end : item.span.start], item.span.stop
        parts.append(gap)
        if is_for_tests(item):
            # In the same place where possible: a macro must come before its uses.
            if twin := next((other for other in wanted if other.header == item.header), None):
                wanted.remove(twin)
                parts.append(tests[twin.span])
            else:  # A doc comment with no item after it does not compile.
                rest = _DOC_COMMENT.sub(b"", gap)
                parts[-1] = rest if rest.strip() else b""  # Spare blank lines would fail `cargo fmt --check`.
        elif item.is_module and item.body:
            # Two modules may share a name under opposite `cfg` attributes. They pair up in order.
            twin = next((module for module in modules if module.name == item.name), None)
            modules = [module for module in modules if module is not twin]
            other, inside = twin and twin.body, item.body.start_byte + 1
            inner = tests[other.start_byte + 1 : other.end_byte - 1] if other else b""
            mixed = _mix(source[inside : end - 1], inner, is_test_module)
            parts.append(source[item.span.start : inside] + mixed + source[end - 1 : end])
        else:
            parts.append(source[item.span])
    added = [b"\n" + tests[item.span] + b"\n" for item in wanted]
    return b"".join([*parts, source[end:], *added])
