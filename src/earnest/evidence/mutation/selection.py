"""Chooses the few mutants that are worth running, and their order."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import zip_longest
from typing import TYPE_CHECKING

from earnest.evidence.mutation import expressions, statements
from earnest.evidence.mutation.edits import CodeEdit, code_edits
from earnest.evidence.mutation.exempt import is_about_the_platform, is_exempt
from earnest.evidence.mutation.mutant import Fault, Mutant, Replacement
from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.evidence.syntax.languages import Family
from earnest.evidence.syntax.source import FUNCTIONS, Source, first_line, last_line, lines_of, walk

if TYPE_CHECKING:
    from tree_sitter import Node

_MOST_FOR_A_LINE = 4
_MOST_LINES_REVERTED = 3


def mutants_of(file: ChangedFile, executed: Collection[int]) -> list[Mutant]:
    """The mutants of those changed lines that the tests run."""
    if file.after is None or not executed:
        return []
    edits = list(code_edits(file))
    wanted = {line for edit in edits for line in edit.lines if line in executed}
    unrun = file.executable_lines.keys() - set(executed)
    found = [*_in_place(file.after, wanted, unrun), *_reverts(file, edits, wanted)]
    return [Mutant(file.path, line, replacement) for line, replacement in found]


def in_order(mutants: Iterable[Mutant]) -> list[Mutant]:
    """Orders mutants by rounds, each line's most severe first, so that a small budget reaches every line."""
    by_line: defaultdict[tuple[str, int], list[Mutant]] = defaultdict(list)
    for mutant in sorted(mutants, key=_severity):
        by_line[mutant.path, mutant.line].append(mutant)
    rounds = zip_longest(*(own[:_MOST_FOR_A_LINE] for own in by_line.values()))
    return [mutant for one in rounds for mutant in sorted(filter(None, one), key=_severity)]


def _severity(mutant: Mutant) -> tuple[int, str, int]:
    return mutant.replacement.fault, mutant.path, mutant.line


def _in_place(source: Source, wanted: set[int], unrun: set[int]) -> Iterator[tuple[int, Replacement]]:
    family = source.language.family
    passed_over: set[Node] = set()

    def enter(node: Node) -> bool:
        return not (wanted.isdisjoint(lines_of(node)) or is_exempt(node) or node.is_error)

    for node in walk(source.root, lambda node: enter(node) and node not in passed_over):
        condition = statements.condition_of(node)
        if condition and (is_about_the_platform(condition) or statements.has_unrun_branch(node, unrun)):
            passed_over.update(walk(condition))
        elif node not in passed_over and (faults := list(_faults(node, condition, family))):
            lines = wanted & _own_lines(condition or node)
            yield from ((min(lines), fault) for fault in faults if lines)


def _faults(node: Node, condition: Node | None, family: Family) -> Iterator[Replacement]:
    if condition:
        yield from statements.forced(node, condition, family)
    else:
        yield from statements.deletion(node, family)
        yield from statements.empty_result(node, family)
        yield from expressions.operator_faults(node, family)
        yield from expressions.value_faults(node)


def _own_lines(node: Node) -> set[int]:
    """The node's lines, except those inside a callback, which have mutants of their own."""
    inner = (range(first_line(part) + 1, last_line(part)) for part in walk(node) if part.type in FUNCTIONS)
    return set(lines_of(node)).difference(*inner)


def _reverts(file: ChangedFile, edits: list[CodeEdit], wanted: set[int]) -> Iterator[tuple[int, Replacement]]:
    if not (file.before and file.after):
        return
    content = file.after.content
    rows = content.split(b"\n")
    for edit in edits:
        old, new = edit.hunk.before, edit.hunk.after
        is_small = max(len(old), len(new)) <= _MOST_LINES_REVERTED
        if edit.is_adjustment and is_small and (lines := edit.lines & wanted):
            start = sum(len(row) + 1 for row in rows[: new.start - 1])
            end = start + len(b"\n".join(rows[new.start - 1 : new.stop - 1]))
            text = "\n".join(file.before.lines[old.start - 1 : old.stop - 1])
            if not Source(
                file.after.language, content[:start] + text.encode() + content[end:]
            ).root.has_error:
                yield min(lines), Replacement(Fault.REVERT, start, end, text, related=tuple(new))
