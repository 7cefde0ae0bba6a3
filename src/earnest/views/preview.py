"""What `run --dry-run` shows: each issue as Earnest read it, and the order of the work."""

from earnest.core.graph import Graph, in_order
from earnest.core.job import Job
from earnest.core.phase_selection import select_phases
from earnest.core.state import State
from earnest.engine.batch import Batch
from earnest.text.terminal import printable


def preview_json(batch: Batch) -> dict[str, object]:
    return {"issues": list(map(_entry, batch.jobs)), "warnings": list(batch.warnings)}


def _entry(job: Job) -> dict[str, object]:
    return {
        "id": job.issue.id,
        "title": job.issue.title,
        "phases": select_phases(job).phases,
        "criteria": [{"id": c.id, "text": c.text, "source": c.source} for c in State(job).criteria],
        "candidates": job.issue.candidates,
        "non_goals": job.issue.non_goals,
        "depends_on": job.issue.depends_on,
        "base": job.base,
        "builds_on": job.after,
    }


def preview_text(batch: Batch) -> str:
    blocks = list(map(_block, batch.jobs))
    if any(batch.graph.values()):
        blocks.append("\n".join(["Order:", *_drawing(batch.graph)]))
    return printable("\n\n".join([*blocks, *batch.warnings, "This was a dry run: nothing was changed."]))


def _block(job: Job) -> str:
    issue = job.issue
    lines = [f"phases: {' -> '.join(select_phases(job).phases)}, from {job.base}"]
    lines += [f"{criterion.id}: {criterion.text}" for criterion in issue.criteria]
    lines += [] if issue.criteria else ["It states no criteria: the plan's will count, or else the title."]
    lines += [f"for the planner to decide: {candidate}" for candidate in issue.candidates]
    lines += [f"not: {non_goal}" for non_goal in issue.non_goals]
    return "\n".join([f"#{issue.id} {issue.title}", *(f"  {line}" for line in lines)])


def _drawing(graph: Graph) -> list[str]:
    """A tree in which each issue hangs under the last one that it waits for."""
    order = in_order(graph)
    place = {node: number for number, node in enumerate(order)}
    children: dict[str | None, list[str]] = {}
    for node in order:
        in_run = [other for other in graph[node] if other in place]
        children.setdefault(max(in_run, key=place.__getitem__, default=None), []).append(node)
    lines = []
    stack: list[tuple[str, str | None, str, str]] = [
        (root, None, "  ", "  ") for root in reversed(children[None])
    ]
    while stack:
        node, parent, lead, indent = stack.pop()
        others = ", ".join(f"#{other}" for other in dict.fromkeys(graph[node]) if other != parent)
        lines.append(f"{lead}#{node}" + (f" (also after {others})" if others else ""))
        for number, child in enumerate(reversed(children.get(node, []))):
            branch, trunk = ("└─ ", "   ") if number == 0 else ("├─ ", "│  ")
            stack.append((child, node, indent + branch, indent + trunk))
    return lines
