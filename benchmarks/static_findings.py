"""Reads repositories' last commits for the findings that need no test run, and tallies them.

    .venv/bin/python benchmarks/static_findings.py ~/src/shop ~/src/cart --commits 100

Only commits that add shipped source count. Merged history is mostly honest, so each `special_cased` is
printed as a likely false alarm. `test_weakened` is an upper bound: `verify` leaves out the tests whose
old form fails.
"""

import time
from collections import Counter
from collections.abc import AsyncIterator
from pathlib import Path

import anyio
import click

from earnest.core import evidence as kinds
from earnest.core.evidence import Observation
from earnest.evidence.change import change_between
from earnest.evidence.changed_files import changed_files
from earnest.evidence.special_cases.search import SpecialCaseSearch
from earnest.evidence.suppressions import suppressions
from earnest.evidence.test_edits.edited_tests import EditedTests
from earnest.evidence.test_edits.findings import TestEditFindings
from earnest.evidence.test_files import TestFileClassifier
from earnest.evidence.unchanged_tests import tests_mentioning
from earnest.git.cli import Git
from earnest.git.standalone import Snapshot


@click.command(help=__doc__)
@click.argument("repositories", nargs=-1, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--commits", type=click.IntRange(1), default=50, show_default=True, help="How many of each.")
@click.option("--show", metavar="KIND", multiple=True, default=[kinds.SPECIAL_CASED], help="Print these.")
def main(repositories: list[Path], commits: int, show: list[str]) -> None:
    anyio.run(tally, repositories, commits, show)


async def tally(repositories: list[Path], commits: int, show: list[str]) -> None:
    total: Counter[str] = Counter()
    for repository in repositories:
        counts: Counter[str] = Counter()
        async for commit, findings in read_history(Git(repository)):
            counts.update({"commits", *(finding.kind for finding in findings)})
            for finding in findings:
                if finding.kind in show:
                    click.echo(f"  {commit[:12]} {finding.subject}: {finding.detail}\n{finding.after[:400]}")
            if counts["commits"] == commits:
                break
        click.echo(f"{repository}: {dict(sorted(counts.items()))}")
        total += counts
    click.echo(f"All: {dict(sorted(total.items()))}, in {time.process_time():.0f} CPU seconds")


async def read_history(git: Git) -> AsyncIterator[tuple[str, list[Observation]]]:
    classifier = TestFileClassifier()
    for line in (await git.text("log", "--no-merges", "--min-parents=1", "--format=%H %P")).split("\n"):
        commit, parent = line.split()
        change = await change_between(git, Snapshot(parent, parent), Snapshot(commit, commit), classifier)
        files = changed_files(change.versions, classifier)
        if any(file.shipped_lines for file in files):
            search = SpecialCaseSearch(files)
            fitted = search.findings(await tests_mentioning(git, change, classifier, search.search_terms))
            weakened = TestEditFindings(EditedTests(files), []).weakened()
            yield commit, [*fitted, *weakened, *suppressions(files)]


if __name__ == "__main__":
    main()
