"""Where changes meet: in files, in lines, and in what one removes and another still has."""

import re
from collections.abc import Collection, Iterable, Mapping
from itertools import combinations, product

from earnest.core.graph import Graph, in_order
from earnest.core.integration import Lines, with_prerequisites

_DEFINITION = re.compile(
    r"\s*(?:(?:export|default|async|public|abstract|pub(?:\(\w+\))?)\s+)*"
    r"(?:def|class|function|fn|func|interface|struct|enum|trait|type)\s+(?:\([^)]*\)\s*)?([A-Za-z_]\w{3,})"
)
_SAYS_LITTLE = re.compile(r"(?:import|from|use|package)\s|#|//|/?\*|@")
_SHORTEST_LINE = 20


def unrelated_pairs(graph: Graph, issues: Iterable[str]) -> list[tuple[str, str]]:
    """An issue that builds on another is expected to change its files."""
    ordered = {issue: graph[issue] for issue in in_order(graph)}
    below = {issue: with_prerequisites(ordered, [issue]) for issue in issues}
    return [(a, b) for a, b in combinations(below, 2) if a not in below[b] and b not in below[a]]


def shared_files(graph: Graph, files: Mapping[str, Collection[str]]) -> dict[str, list[str]]:
    """Each path that unrelated issues change, with all issues that change it."""
    pairs = unrelated_pairs(graph, files)
    paths = sorted({path for one, other in pairs for path in {*files[one]} & {*files[other]}})
    return {path: [issue for issue in files if path in files[issue]] for path in paths}


def meet(graph: Graph, lines: Mapping[str, Collection[Lines]]) -> bool:
    pairs = unrelated_pairs(graph, lines)
    return any(a.touches(b) for one, other in pairs for a, b in product(lines[one], lines[other]))


def defined_names(lines: Iterable[str]) -> set[str]:
    return {found[1] for found in map(_DEFINITION.match, lines) if found}


def telling_lines(lines: Iterable[str]) -> set[str]:
    """Those that are unlikely to stand elsewhere by chance, without their indentation."""
    return {
        line
        for line in map(str.strip, lines)
        if len(line) >= _SHORTEST_LINE and not (_SAYS_LITTLE.match(line) or _DEFINITION.match(line))
    }
