"""`earnest clean`."""

import sys
from functools import partial

import click

from earnest.cli.common import here, json_option, print_json
from earnest.cli.session import session
from earnest.cli.signals import run_until_signal
from earnest.engine.clean import CleanResult, clean
from earnest.errors import EarnestError
from earnest.evidence.siblings import remove_shared_siblings
from earnest.evidence.slots import free_idle_slots
from earnest.git.repository import MARK


@click.command("clean")
@click.option("-d", "--dry-run", is_flag=True, help="Name what would be removed, and remove nothing.")
@click.option("--checks", is_flag=True, help="Report on the check trees even if nothing was freed.")
@json_option
def command(dry_run: bool, checks: bool, as_json: bool) -> None:
    """Remove the worktrees of merged and abandoned issues.

    Also frees idle check trees and their cached dependencies. Branches stay, and so does any worktree with
    uncommitted or unpushed work.
    """
    repository, cleanings, failures = here(), list[CleanResult](), list[str]()

    async def work() -> None:
        async with session(repository, needs_agent=False) as context:
            for summary in context.journal.summaries.recent():
                try:
                    if done := await clean(context, summary.id, dry_run=dry_run):
                        cleanings.append(done)
                except EarnestError as error:
                    failures.append(summary.id)
                    context.notify_once(f"error: {error}")

    run_until_signal(work)
    freed = free_idle_slots(repository, dry_run=dry_run)
    if not dry_run and not any(repository.common_dir.glob(f"worktrees/*/{MARK}")):
        remove_shared_siblings(repository, partial(click.echo, err=True))
    removed = [c for c in cleanings if not c.kept_because]
    kept = [c for c in cleanings if c.kept_because]
    if as_json:
        print_json(
            {
                "removed": [{"id": c.issue, "worktree": c.worktree} for c in removed],
                "kept": [{"id": c.issue, "worktree": c.worktree, "reason": c.kept_because} for c in kept],
                "freed_bytes": freed,
                "dry_run": dry_run,
            }
        )
    else:
        lines = [f"#{c.issue}  {'would remove' if dry_run else 'removed'} {c.worktree}" for c in removed]
        lines += [f"#{c.issue}  kept {c.worktree}: {c.kept_because}" for c in kept]
        lines += [f"#{issue}  left as it is, because of an error" for issue in failures]
        click.echo("\n".join(lines) or "No merged or abandoned issue has a worktree.")
        if checks or freed:
            done = "Would remove" if dry_run else "Removed"
            click.echo(f"{done} the dependencies that no check is using: {freed / 1e6:,.1f} MB.")
    if failures:
        sys.exit(1)
