"""Times the same backlog on fleets of different sizes, with a real Temporal server and a real Gitea.

    .venv/bin/python -m benchmarks.fleet

Agents sleep instead of thinking, and each worker takes one issue at a time, so what is measured is what
Earnest and Temporal add. Everything runs on this machine, and competes for its cores.
"""

import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import click

from tests.support.forges.gitea import GiteaServer, GiteaSite
from tests.support.project import GOOD, PLAN, review, system_path
from tests.support.temporal import FleetProject, TemporalServer


@click.command(help=__doc__)
@click.option("--issues", type=click.IntRange(1), default=8, show_default=True)
@click.option("--sleep", type=click.FloatRange(0), default=10, show_default=True, help="Seconds for a call.")
@click.option("--workers", "sizes", type=click.IntRange(1), multiple=True, default=(1, 4), show_default=True)
def main(issues: int, sleep: float, sizes: tuple[int, ...]) -> None:
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="earnest-")))
        stack.callback((temporal := TemporalServer(root)).stop)
        stack.callback((gitea := GiteaServer()).stop)
        click.echo(f"{issues} issues, each with three calls of {sleep:g} s; {os.cpu_count()} cores")
        click.echo("workers  seconds  issues/hour  speed-up  load")
        first = None
        for size in sizes:
            project = FleetProject(Path(tempfile.mkdtemp(dir=root)), system_path(root / "bin"), temporal)
            site = GiteaSite(project.root, gitea)
            try:
                seconds = time_backlog(project, site.attach(project), size, issues, sleep)
            finally:
                project.close()
                site.shut_down()
            first = first or seconds
            figures = f"{seconds:7.1f}  {3600 * issues / seconds:11.0f}  {first / seconds:8.2f}"
            click.echo(f"{size:7}  {figures}  {os.getloadavg()[0]:4.1f}")
        events = project.history(1).events
        click.echo(f"One issue's history: {len(events)} events, {sum(e.ByteSize() for e in events):,} bytes")
        click.echo(f"API requests for each issue: {len(site.requests) / issues:.1f}")


def time_backlog(project: FleetProject, site: GiteaSite, workers: int, issues: int, sleep: float) -> float:
    """From the command's start to its end, when every issue has its pull request."""
    turns = {"spec": PLAN, "exec": GOOD, "qa": review()}
    project.script({phase: [{**turn, "sh": f"sleep {sleep}"}] for phase, turn in turns.items()})
    numbers = [site.issue(f"Greeting {number}") for number in range(issues)]
    project.hire(workers, "--concurrency", 1)
    site.requests.clear()
    started = time.monotonic()
    done = project.earnest("run", *numbers)
    seconds = time.monotonic() - started
    if done.returncode or len(site.pulls()) != issues or len(project.calls()) != 3 * issues:
        raise click.ClickException(f"The backlog was not delivered as planned:\n{done.stdout}{done.stderr}")
    return seconds


if __name__ == "__main__":
    main()
