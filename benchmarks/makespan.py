"""Simulates the scheduler's order on random dependency graphs, against a bound that no order can beat.

    .venv/bin/python benchmarks/makespan.py

The bound is the larger of the critical path and work / slots. It is hardest to approach where the two are
about equal, so the densities run from graphs that work limits to graphs that the path limits.
"""

import heapq
import random
from collections.abc import Callable, Mapping
from statistics import mean

import click

from earnest.core.graph import Frontier, Graph, in_order, longest_path_first

Durations = Mapping[str, float]

ORDERS: dict[str, Callable[[Graph, Durations], Frontier]] = {
    "durations known": longest_path_first,
    "as `run` does": lambda graph, _: longest_path_first(graph),
    "order given": lambda graph, _: Frontier(graph),
}
DENSITIES = (0.01, 0.03, 0.05, 0.07, 0.1, 0.2)
"""The chance that an issue depends on a given earlier one."""
SPREAD = 0.7
"""Of the log-normal durations: nine in ten lie within a factor of three of the median."""


@click.command(help=__doc__)
@click.option("--issues", type=click.IntRange(1), default=200, show_default=True)
@click.option("--slots", type=click.IntRange(1), default=8, show_default=True)
@click.option("--graphs", type=click.IntRange(1), default=100, show_default=True, help="For each density.")
@click.option("--seed", default=0, show_default=True)
def main(issues: int, slots: int, graphs: int, seed: int) -> None:
    chance = random.Random(seed)
    overall: dict[str, list[float]] = {name: [] for name in ORDERS}
    click.echo("Makespan / bound: mean (worst)")
    click.echo(f"{'density':>8}" + "".join(f"{name:>18}" for name in ORDERS))
    for density in DENSITIES:
        ratios: dict[str, list[float]] = {name: [] for name in ORDERS}
        for _ in range(graphs):
            graph = random_graph(chance, issues, density)
            durations = {issue: chance.lognormvariate(0, SPREAD) for issue in graph}
            bound = max(critical_path(graph, durations), sum(durations.values()) / slots)
            for name, order in ORDERS.items():
                ratios[name].append(makespan(order(graph, durations), durations, slots) / bound)
        click.echo(row(str(density), ratios))
        overall = {name: overall[name] + ratios[name] for name in ORDERS}
    click.echo(row("all", overall))


def random_graph(chance: random.Random, size: int, density: float) -> Graph:
    """Shuffled, so that the order given says nothing of the dependencies."""
    return {
        str(issue): [str(earlier) for earlier in range(issue) if chance.random() < density]
        for issue in chance.sample(range(size), size)
    }


def critical_path(graph: Graph, durations: Durations) -> float:
    ends: dict[str, float] = {}
    for issue in in_order(graph):
        ends[issue] = durations[issue] + max((ends[earlier] for earlier in graph[issue]), default=0)
    return max(ends.values())


def makespan(frontier: Frontier, durations: Durations, slots: int) -> float:
    now = 0.0
    running: list[tuple[float, str]] = []
    while True:
        while len(running) < slots and (issue := frontier.take()) is not None:
            heapq.heappush(running, (now + durations[issue], issue))
        if not running:
            return now
        now, issue = heapq.heappop(running)
        frontier.finish(issue)


def row(label: str, ratios: Mapping[str, list[float]]) -> str:
    cells = (f"{mean(values):.3f} ({max(values):.2f})" for values in ratios.values())
    return f"{label:>8}" + "".join(f"{cell:>18}" for cell in cells)


if __name__ == "__main__":
    main()
