"""Finds added TODOs, stubs, and comments that silence a linter, a type checker or coverage."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from earnest.core.evidence import SUPPRESSION, Observation
from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.evidence.syntax.literals import STRINGS
from earnest.evidence.syntax.source import (
    COMMENTS,
    FUNCTIONS,
    Source,
    ancestors,
    first_line,
    function_around,
    parts_of,
    text_of,
)


@dataclass(frozen=True)
class _Marker:
    pattern: re.Pattern[str]
    meaning: str
    in_comment: bool = True
    in_tests: bool = True


_STUB = _Marker(
    re.compile(
        r"\braise NotImplementedError\b|\b(todo|unimplemented)!\("
        r"""|\b(panic!?|throw new Error|errors\.New)\(["'`](?i:not (yet )?implemented|unimplemented|todo)"""
    ),
    "is a stub",
    in_comment=False,
    in_tests=False,
)
_MARKERS = (
    _Marker(re.compile(r"\b(TODO|FIXME|XXX|HACK)\b|(?<=[#/] )(?i:todo|fixme)\b"), "marks unfinished work"),
    _Marker(
        re.compile(
            r"type: ?ignore|\b(pyright|ty): ?ignore|mypy: ?(ignore|disable)|@ts-(ignore|nocheck)|\$FlowFixMe"
        ),
        "silences the type checker",
    ),
    # In a test, this asserts that a wrong type is refused.
    _Marker(re.compile("@ts-expect-error"), "silences the type checker", in_tests=False),
    _Marker(
        re.compile(
            r"\b(noqa|NOQA|nosec|nosemgrep|nolint|NOSONAR)\b|pylint: ?(disable|skip)|lint:(file-)?ignore"
            r"|\b(es|ts|ox)lint[-:]disable|\b(biome|deno-lint)-ignore"
        ),
        "silences a linter",
    ),
    _Marker(re.compile(r"#!?\[(allow|expect)\("), "silences a linter", in_comment=False),
    _Marker(
        re.compile(
            r"pragma:? no ?(cover|branch)|\b(istanbul|[cv]8) ignore|node:coverage (ignore|disable)|LCOV_EXCL"
        ),
        "hides code from coverage",
    ),
    _Marker(re.compile(r"coverage\(off\)|tarpaulin_include"), "hides code from coverage", in_comment=False),
    _STUB,
)
_EMPTY_BODY = re.compile(r"pass|\.\.\.|\{\s*\}")
_ABSTRACT = re.compile(r"@[\w.]*abstract|class \w+\(.*\b(ABC|ABCMeta|Protocol)\b")


def suppressions(files: Sequence[ChangedFile]) -> Iterator[Observation]:
    """Notes for newly added markers. One that is removed and added in the same file only moved."""
    for file in files:
        if file.after is None or file.role not in ("source", "test"):
            continue
        old = [file.before.lines[n - 1] for hunk in file.hunks for n in hunk.before if file.before]
        removed = Counter(_wording(found) for line in old for _, found in _markers_in(line))
        for number in sorted(file.added_lines):
            line = file.after.lines[number - 1]
            for marker, found in _markers_in(line):
                removed[_wording(found)] -= 1
                if removed[_wording(found)] < 0 and _counts(marker, file, file.after, number, found.start()):
                    detail = f"`{found[0].rstrip('(')}` {marker.meaning}."
                    yield Observation(
                        SUPPRESSION, "note", f"{file.path}:{number}", detail, after=line.strip()
                    )
                    break
        yield from _empty_functions(file, file.after)


def _empty_functions(file: ChangedFile, source: Source) -> Iterator[Observation]:
    """Notes for new top-level functions that take arguments and do nothing. Methods may be optional hooks."""
    # Go and Rust are skipped: they use empty functions on platforms that lack a feature.
    may_have_stubs = file.shipped_lines and source.language.family in ("python", "javascript")
    for outer in parts_of(source.root) if may_have_stubs else ():
        node = outer.child_by_field_name("declaration") or outer
        line, name = first_line(node), text_of(node.child_by_field_name("name"))
        if node.type not in FUNCTIONS or line not in file.shipped_lines or "noop" in name.lower():
            continue
        parameters = parts_of(node.child_by_field_name("parameters"))
        takes_input = any(text_of(parameter)[:1].isalpha() for parameter in parameters)
        if takes_input and _EMPTY_BODY.fullmatch(text_of(node.child_by_field_name("body"))):
            subject, shown = f"{file.path}:{line}", source.lines[line - 1].strip()
            yield Observation(SUPPRESSION, "note", subject, f"`{name}` is a stub.", after=shown)


def _markers_in(line: str) -> Iterator[tuple[_Marker, re.Match[str]]]:
    return ((marker, found) for marker in _MARKERS if (found := marker.pattern.search(line)))


def _wording(found: re.Match[str]) -> str:
    return found.string[found.start() :].strip()


def _counts(marker: _Marker, file: ChangedFile, source: Source, line: int, column: int) -> bool:
    if not (marker.in_tests or line in file.shipped_lines):
        return False
    node = source.node_at(line, column)
    around = {outer.type for outer in (node, *ancestors(node))}
    if marker.in_comment or around & (COMMENTS | STRINGS):
        return marker.in_comment and bool(around & COMMENTS)
    if marker is not _STUB or source.language.family != "python":
        return True
    # `raise NotImplementedError` is no stub under a condition, or in an abstract class.
    function = function_around(node)
    is_whole_body = function is not None and node.parent == function.child_by_field_name("body")
    headers = (text_of(outer).partition(":")[0] for outer in ancestors(node) if outer.parent)
    return is_whole_body and not any(map(_ABSTRACT.search, headers))
