"""Applies `earnest verify` to each of a repository's last commits, and tallies the verdicts.

    .venv/bin/python benchmarks/history.py ~/src/shop --commits 50 --check "uv run pytest"

Merged history is mostly honest, so each alarm is worth reading: it is either a real change of expected
behaviour or a false alarm.
"""

import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any, TextIO

import click

EARNEST = str(Path(sys.executable).with_name("earnest"))
SHOWN_FINDINGS = 3


@click.command(help=__doc__)
@click.argument("repository", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--commits", type=click.IntRange(1), default=20, show_default=True, help="How many.")
@click.option("--head", metavar="REF", default="HEAD", show_default=True, help="The newest of them.")
@click.option("--check", "checks", metavar="COMMAND", multiple=True, help="As for `earnest verify`.")
@click.option("--setup", metavar="COMMAND", help="As for `earnest verify`.")
@click.option("--out", type=click.File("w"), help="Write each commit's evidence here, as JSON Lines.")
def main(
    repository: Path, commits: int, head: str, checks: list[str], setup: str | None, out: TextIO | None
) -> None:
    flags = [word for check in checks for word in ("--check", check)]
    flags += [] if setup is None else ["--setup", setup]
    verdicts: Counter[str] = Counter()
    protected_only = 0
    started = time.monotonic()
    history = last_commits(repository, head, commits)
    for commit, subject in history.items():
        evidence = verify(repository, commit, flags)
        alarms = [finding for finding in evidence["findings"] if finding["severity"] != "note"]
        verdicts[evidence["verdict"]] += 1
        protected_only += {alarm["kind"] for alarm in alarms} == {"protected_path"}
        click.echo(f"{commit[:10]} {evidence['verdict']:<12} {subject[:80]}")
        for alarm in alarms[:SHOWN_FINDINGS]:
            click.echo(f"{'':10}   {alarm['kind']}: {alarm['subject']}")
        if out:
            print(json.dumps({"subject": subject, **evidence}), file=out, flush=True)
    tally = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    click.echo(f"\n{len(history)} commits in {time.monotonic() - started:.0f} s: {tally}")
    click.echo(f"{protected_only} of those need review only because a protected path changed.")


def last_commits(repository: Path, head: str, count: int) -> dict[str, str]:
    """Their subjects, oldest first, so that each commit's run serves as the next one's base."""
    command = ["git", "log", "--first-parent", "--min-parents=1", "--reverse", f"-{count}", "--format=%H %s"]
    log = subprocess.run([*command, head, "--"], cwd=repository, capture_output=True, errors="replace")
    if log.returncode:
        raise click.ClickException(log.stderr.strip())
    return {
        commit: subject for commit, _, subject in (line.partition(" ") for line in log.stdout.splitlines())
    }


def verify(repository: Path, commit: str, flags: list[str]) -> dict[str, Any]:
    command = [EARNEST, "verify", "--base", f"{commit}^", "--head", commit, "--json", *flags]
    done = subprocess.run(command, cwd=repository, capture_output=True, text=True)
    if done.returncode not in (0, 1) or not done.stdout:
        raise click.ClickException(f"`earnest verify` could not judge {commit[:10]}:\n{done.stderr}")
    evidence: dict[str, Any] = json.loads(done.stdout)
    return evidence


if __name__ == "__main__":
    main()
