"""`earnest import`."""

import json
import sys
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import click
import msgspec

from earnest.app.trust import require_trust
from earnest.cli.common import here, json_option, print_json
from earnest.compat.importer import Importer, ImportResult
from earnest.config.load import read_sources
from earnest.config.problems import Problem
from earnest.errors import EarnestError
from earnest.git.repository import Repository
from earnest.text.phrases import counted
from earnest.text.terminal import one_line, printable

_MOST_ISSUES = 20


@click.command("import")
@click.option("-d", "--dry-run", is_flag=True, help="Show what would be imported, and change nothing.")
@json_option
def command(dry_run: bool, as_json: bool) -> None:
    """Import settings and history from sequant, and the roster from llm4ts.

    Their files stay as they are, and so does whatever your configuration says already. It is safe to run
    again. The exit code is 1 if a damaged file was skipped.
    """
    repository = here()
    outcome = Importer(repository, dry_run).run()
    if as_json:
        print_json({"dry_run": dry_run, **msgspec.to_builtins(outcome)})
    elif outcome.sources:
        click.echo(printable("\n".join(_lines(outcome, repository.root, dry_run))))
    else:
        click.echo("Nothing to import: there are no files of sequant's here, and llm4ts has no roster.")
    if outcome.settings and not dry_run:
        _tell_of_trust(repository)
    sys.exit(1 if outcome.damaged else 0)


def _lines(outcome: ImportResult, root: Path, dry_run: bool) -> Iterator[str]:
    for file, settings in groupby(outcome.settings, key=lambda setting: setting.file):
        yield f"{'Would add' if dry_run else 'Added'} to {file.removeprefix(f'{root}/')}:"
        yield from (f"  {s.key} = {json.dumps(s.value, ensure_ascii=False)}" for s in settings)
    if outcome.issues:
        yield f"{'Would add' if dry_run else 'Added'} to the history:"
        if earlier := outcome.issues[:-_MOST_ISSUES]:
            yield f"  … {len(earlier)} earlier, which --json lists"
        for issue in outcome.issues[-_MOST_ISSUES:]:
            calls = counted(issue.calls, "call")
            yield f"  #{issue.id} {one_line(issue.title)}: {issue.state}, {calls}"
    if not (outcome.settings or outcome.issues):
        yield "Nothing new to import."
    yield from _problems("Not carried over", outcome.left_out, root)
    yield from _problems("Damaged, and passed over", outcome.damaged, root)
    if outcome.issues and not dry_run:
        yield "Earnest has checked none of this work. `earnest status` says what to do next."


def _problems(heading: str, problems: Sequence[Problem], root: Path) -> Iterator[str]:
    if problems:
        yield f"{heading}:"
    for source, found in groupby(sorted(problems, key=lambda p: p.source), key=lambda p: p.source):
        yield f"  {source.removeprefix(f'{root}/') or 'history'}"
        yield from (f"    {one_line(str(Problem('', each.key, each.message)))}" for each in found)


def _tell_of_trust(repository: Repository) -> None:
    """Importing is no consent: a clone can bring another tool's files too."""
    try:
        require_trust(repository, read_sources(repository.root))
    except EarnestError:
        click.echo("Some of the repository's settings need your consent: see `earnest trust`.", err=True)
