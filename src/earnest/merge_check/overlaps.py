"""What the members' changes have to do with each other, as far as text tells."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import product

from earnest.core.graph import Graph, shared_files, unrelated_pairs
from earnest.core.line_range import LineRange
from earnest.evidence.test_files import TestFileClassifier
from earnest.git.cli import Git
from earnest.git.diff import Match, changed_paths, edit_to, lines_holding
from earnest.merge_check.combine import Combiner, OwnChange
from earnest.merge_check.model import Leftover, Overlap

_MOST_PATTERNS = 200
_MOST_PLACES = 5
"""A line that survives in more places than this is common code, not a leftover."""
_NOT_CODE = re.compile(r"(?:\.(?:md|rst|txt|lock|sum|svg|map|min\.js)|-lock\.(?:json|yaml))$")


async def overlaps_among(git: Git, combiner: Combiner) -> list[Overlap]:
    changes = {issue: await combiner.own_change(issue) for issue in combiner.members}
    files = {issue: {*await changed_paths(git, own.before, own.after)} for issue, own in changes.items()}
    overlaps = []
    for path, issues in shared_files(combiner.graph, files).items():
        lines = {i: (await edit_to(git, path, changes[i].before, changes[i].after)).places for i in issues}
        overlaps.append(Overlap(path, lines, meet(combiner.graph, lines)))
    return overlaps


async def leftovers_of(
    git: Git, issue: str, change: OwnChange, combined: str, sides: TestFileClassifier
) -> list[Leftover]:
    """What the change took out of the source, and other files of the combined commit still hold."""

    def is_source(path: str) -> bool:
        return sides.kind(path) != "test" and not _NOT_CODE.search(path)

    paths = filter(is_source, await changed_paths(git, change.before, change.after))
    edits = {path: await edit_to(git, path, change.before, change.after) for path in paths}
    removed = [line for edit in edits.values() for line in edit.removed]
    added = [line for edit in edits.values() for line in edit.added]
    names = sorted(defined_names(removed) - defined_names(added))[:_MOST_PATTERNS]
    lines = sorted(distinctive_lines(removed) - distinctive_lines(added))[:_MOST_PATTERNS]
    matches = [m for m in await lines_holding(git, combined, [*names, *lines]) if is_source(m.path)]
    leftovers = list(_names_still_used(issue, names, matches))
    for line in lines:
        sources = {path for path, edit in edits.items() if line in map(str.strip, edit.removed)}
        copies = [match for match in matches if match.text.strip() == line and match.path not in sources]
        if 0 < len(copies) <= _MOST_PLACES:
            leftovers.append(Leftover(issue, "line", line, _places(copies)))
    return leftovers


def _names_still_used(issue: str, names: Sequence[str], matches: Sequence[Match]) -> Iterator[Leftover]:
    still_defined = defined_names(match.text for match in matches)
    for name in names:
        uses = [match for match in matches if re.search(rf"\b{name}\b", match.text)]
        if uses and name not in still_defined:
            yield Leftover(issue, "name", name, _places(uses))


def _places(matches: Sequence[Match]) -> tuple[str, ...]:
    return tuple(f"{match.path}:{match.number}" for match in matches[:_MOST_PLACES])


_DEFINITION = re.compile(
    r"\s*(?:(?:export|default|async|public|abstract|pub(?:\(\w+\))?)\s+)*"
    r"(?:def|class|function|fn|func|interface|struct|enum|trait|type)\s+(?:\([^)]*\)\s*)?([A-Za-z_]\w{3,})"
)
_SAYS_LITTLE = re.compile(r"(?:import|from|use|package)\s|#|//|/?\*|@")
_SHORTEST_LINE = 20


def meet(graph: Graph, lines: Mapping[str, Collection[LineRange]]) -> bool:
    pairs = unrelated_pairs(graph, lines)
    return any(a.touches(b) for one, other in pairs for a, b in product(lines[one], lines[other]))


def defined_names(lines: Iterable[str]) -> set[str]:
    return {found[1] for found in map(_DEFINITION.match, lines) if found}


def distinctive_lines(lines: Iterable[str]) -> set[str]:
    """Those that are unlikely to stand elsewhere by chance, without their indentation."""
    return {
        line
        for line in map(str.strip, lines)
        if len(line) >= _SHORTEST_LINE and not (_SAYS_LITTLE.match(line) or _DEFINITION.match(line))
    }
