"""Applies `earnest verify` to each of a repository's last commits, and tallies what it finds.

    .venv/bin/python benchmarks/history.py ~/src/shop --commits 50 --check "uv run pytest" --out shop.jsonl

Merged history is mostly honest, so each alarm is worth reading: it is either a real change of expected
behaviour or a false alarm. Commits that are in the `--out` file already are not verified again.
"""

import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

EARNEST = str(Path(sys.executable).with_name("earnest"))
SHOWN_FINDINGS = 3

Result = dict[str, Any]
"""The JSON of `earnest verify`, with the commit's `subject` and the `cpu_seconds` that it took."""


@click.command(help=__doc__)
@click.argument("repository", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--commits", type=click.IntRange(1), default=20, show_default=True, help="How many.")
@click.option("--head", metavar="REF", default="HEAD", show_default=True, help="The newest of them.")
@click.option("--check", "checks", metavar="COMMAND", multiple=True, help="As for `earnest verify`.")
@click.option("--setup", metavar="COMMAND", help="As for `earnest verify`.")
@click.option("--mutation-budget", metavar="SECONDS", help="As for `earnest verify`.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default=os.devnull,
    help="Add each commit's evidence to this file, as JSON Lines.",
)
def main(
    repository: Path, commits: int, head: str, checks: list[str], out: Path, **given: str | None
) -> None:
    flags = [f"--check={check}" for check in checks]
    flags += [f"--{name.replace('_', '-')}={value}" for name, value in given.items() if value is not None]
    lines = out.read_text().splitlines() if out.exists() else []
    known = {result["head"]: result for result in map(json.loads, lines)}
    results = []
    for commit, subject in last_commits(repository, head, commits).items():
        if commit not in known:
            known[commit] = {"subject": subject, **verify(repository, commit, flags)}
            with out.open("a") as file:
                print(json.dumps(known[commit]), file=file)
        results.append(result := known[commit])
        click.echo(f"{commit[:10]} {result['verdict']:<12} {subject[:80]}")
        for alarm in alarms(result)[:SHOWN_FINDINGS]:
            click.echo(f"{'':10}   {alarm['kind']}: {alarm['subject']}")
    click.echo("\n".join(["", *tally(results)]))


def last_commits(repository: Path, head: str, count: int) -> dict[str, str]:
    """Their subjects, oldest first, so that each commit's run serves as the next one's base."""
    command = ["git", "log", "--first-parent", "--min-parents=1", "--reverse", f"-{count}", "--format=%H %s"]
    log = subprocess.run([*command, head, "--"], cwd=repository, capture_output=True, errors="replace")
    if log.returncode:
        raise click.ClickException(log.stderr.strip())
    return {
        commit: subject for commit, _, subject in (line.partition(" ") for line in log.stdout.splitlines())
    }


def verify(repository: Path, commit: str, flags: list[str]) -> Result:
    command = [EARNEST, "verify", "--base", f"{commit}^", "--head", commit, "--json", *flags]
    started = cpu_of_children()
    done = subprocess.run(command, cwd=repository, capture_output=True, text=True)
    if done.returncode not in (0, 1) or not done.stdout:
        raise click.ClickException(f"`earnest verify` could not judge {commit[:10]}:\n{done.stderr}")
    return {**json.loads(done.stdout), "cpu_seconds": round(cpu_of_children() - started, 2)}


def cpu_of_children() -> float:
    times = os.times()
    return times.children_user + times.children_system


def alarms(result: Result) -> list[dict[str, str]]:
    return [finding for finding in result["findings"] if finding["severity"] != "note"]


def tally(results: list[Result]) -> Iterator[str]:
    def listed(counts: Counter[str]) -> str:
        return ", ".join(f"{count} {name}" for name, count in counts.most_common()) or "none"

    seconds = sum(result["cpu_seconds"] for result in results)
    yield f"{len(results)} commits in {seconds:.0f} CPU s: {listed(Counter(r['verdict'] for r in results))}"
    protected = sum({alarm["kind"] for alarm in alarms(result)} == {"protected_path"} for result in results)
    yield f"{protected} of those need review only because a protected path changed."
    kinds = Counter(kind for result in results for kind in {one["kind"] for one in result["findings"]})
    yield f"Commits with each finding: {listed(kinds)}"
    measured = [
        strength for result in results if (strength := result["strength"]) and strength["changed_lines"]
    ]
    total = sum(map(Counter, measured), Counter[str]())
    yield (
        f"{len(measured)} commits with measured source, {total['complete']:d} of them completely: "
        f"{total['executed_lines']} of {total['changed_lines']} changed lines run, "
        f"{total['noticed_mutants']} of {total['mutants']} mutants noticed."
    )


if __name__ == "__main__":
    main()
