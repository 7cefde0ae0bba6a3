"""Which of many jobs goes next: one whose prerequisites have ended, with the longest path after it."""

import heapq
from collections.abc import Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import combinations

from earnest.errors import EarnestError

Graph = Mapping[str, Collection[str]]
"""Each node, in the order given, and the nodes that it waits for."""


def _sorter(graph: Graph) -> TopologicalSorter[str]:
    sorter = TopologicalSorter({node: [p for p in before if p in graph] for node, before in graph.items()})
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = " -> ".join(f"#{node}" for node in reversed(error.args[1]))
        raise EarnestError(
            f"These issues wait for each other in a cycle: {cycle}.",
            "Remove one of the dependencies, or change the order given.",
        ) from None
    return sorter


class Frontier:
    """Hands out nodes as they become free to start: lowest rank first, then in the order given."""

    def __init__(self, graph: Graph, rank: Mapping[str, float] | None = None) -> None:
        self._sorter = _sorter(graph)
        self._keys = {node: (rank[node] if rank else 0, place, node) for place, node in enumerate(graph)}
        self._free: list[tuple[float, int, str]] = []

    def take(self) -> str | None:
        for node in self._sorter.get_ready():
            heapq.heappush(self._free, self._keys[node])
        if not self._free:
            return None
        _, _, node = heapq.heappop(self._free)
        return node

    def finish(self, node: str) -> None:
        self._sorter.done(node)


def in_order(graph: Graph) -> list[str]:
    """The order given, changed only as far as the dependencies demand."""
    frontier, ordered = Frontier(graph), []
    while (node := frontier.take()) is not None:
        ordered.append(node)
        frontier.finish(node)
    return ordered


def longest_path_first(graph: Graph, durations: Mapping[str, float] | None = None) -> Frontier:
    """A frontier that starts the longest remaining chain first. Without `durations`, nodes count as one."""
    after = dict.fromkeys(graph, 0.0)
    remaining: dict[str, float] = {}
    for node in reversed(in_order(graph)):
        remaining[node] = after[node] + (durations[node] if durations else 1)
        for earlier in graph[node]:
            if earlier in graph:
                after[earlier] = max(after[earlier], remaining[node])
    return Frontier(graph, {node: -length for node, length in remaining.items()})


def with_prerequisites(graph: Graph, issues: Collection[str]) -> tuple[str, ...]:
    """The issues and all that they build on, prerequisites first. `graph` must be in that order too."""
    needed = set(issues)
    for issue in reversed(list(graph)):
        if issue in needed:
            needed.update(graph[issue])
    return tuple(issue for issue in graph if issue in needed)


def unrelated_pairs(graph: Graph, issues: Iterable[str]) -> list[tuple[str, str]]:
    """The pairs of issues of which neither builds on the other, and so should not share files."""
    ordered = {issue: graph[issue] for issue in in_order(graph)}
    below = {issue: with_prerequisites(ordered, [issue]) for issue in issues}
    return [(a, b) for a, b in combinations(below, 2) if a not in below[b] and b not in below[a]]


def shared_files(graph: Graph, files: Mapping[str, Collection[str]]) -> dict[str, list[str]]:
    """Each path that unrelated issues change, with all issues that change it."""
    pairs = unrelated_pairs(graph, files)
    paths = sorted({path for one, other in pairs for path in {*files[one]} & {*files[other]}})
    return {path: [issue for issue in files if path in files[issue]] for path in paths}


def cycle_in(graph: Graph) -> list[str]:
    """A dependency cycle, with its first node repeated at the end. Empty if there is none."""
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return list(reversed(error.args[1]))
    return []
