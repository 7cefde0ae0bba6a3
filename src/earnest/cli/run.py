"""`earnest run`."""

from typing import Any

import click

from earnest.cli.common import here, json_option, print_json
from earnest.cli.completion import complete_file
from earnest.cli.display import display_flags
from earnest.cli.fleet import attached, runner_at, temporal_option
from earnest.cli.sequant import sequant_flags
from earnest.cli.session import conclude, session
from earnest.cli.settings import option_flags, overrides_from, phase_flags
from earnest.cli.signals import run_until_signal
from earnest.core.summary import Summary
from earnest.engine.batch import Arrangement, plan_batch
from earnest.engine.issues import read_issues, require_approved, select
from earnest.engine.local_runner import run_batch
from earnest.trackers.references import issue_id
from earnest.views.preview import preview_json, preview_text
from earnest.views.stderr import say
from earnest.views.summaries import summaries_json, summaries_text


@click.command("run")
@click.argument("issues", nargs=-1, shell_complete=complete_file)
@click.option("--label", help="Also run the open issues that have this label.")
@click.option("--milestone", help="Also run the open issues of this milestone.")
@click.option(
    "--require-label",
    metavar="LABEL",
    help="Refuse an issue unless a writer gave it this label, and no outsider has edited it since.",
)
@click.option("-d", "--dry-run", is_flag=True, help="Show what would be done; call no agent, change nothing.")
@click.option("-f", "--force", is_flag=True, help="Start again from the plan, on top of the work so far.")
@click.option(
    "--sequential", is_flag=True, help="One at a time, stopping at the first that is not delivered."
)
@click.option("--batch", "batches", multiple=True, metavar='"A B"', help="A group; groups run in order.")
@click.option("--chain", is_flag=True, help="Each issue builds on the one before.")
@click.option("--stacked", is_flag=True, help="A chain in which each pull request targets the one before.")
@click.option("--strict-preflight", is_flag=True, help="Refuse to start if there is any warning.")
@temporal_option
@click.option("--detach", is_flag=True, help="With --temporal: submit, and do not wait.")
@option_flags()
@phase_flags
@display_flags
@json_option
@sequant_flags
def command(issues: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Take issues to pull requests.

    An issue is a number, its URL, or a Markdown file. Running the same command again goes on from where
    it stopped. Earnest never merges.
    """
    groups = [group.replace(",", " ").split() for group in flags["batches"]]
    named = [*issues, *(reference for group in groups for reference in group)]
    if not (named or flags["label"] or flags["milestone"]):
        raise click.UsageError("Name an issue, as in `earnest run 123` or `earnest run issue.md`.")
    if groups and (flags["chain"] or flags["stacked"]):
        raise click.UsageError("--batch cannot be combined with --chain or --stacked.")
    if flags["detach"] and flags["temporal"] is None:
        raise click.UsageError("--detach needs --temporal: only a fleet goes on without this process.")
    batches = [[issue_id(reference) for reference in group] for group in groups]
    arrangement = Arrangement(
        flags["sequential"], batches, flags["chain"], flags["stacked"], flags["strict_preflight"]
    )
    repository, overrides, dry_run = here(), overrides_from(flags), flags["dry_run"]
    temporal, force, detach = flags["temporal"], flags["force"], flags["detach"]

    async def work() -> list[Summary] | None:
        async with session(repository, overrides, needs_agent=not dry_run and temporal is None) as context:
            runner = None if dry_run or temporal is None else await runner_at(temporal, context)
            references = [*named, *await select(context, flags["label"], flags["milestone"])]
            if not references:
                say("No open issue matches.")
            if runner:
                found = await runner.read_issues(references)
            else:
                found = await read_issues(context, references, reconcile_first=not dry_run)
            if label := flags["require_label"]:
                found = [await require_approved(context, issue, label) for issue in found]
            batch = await plan_batch(context, found, overrides, arrangement)
            if runner:
                async with attached(runner):
                    return await runner.run(context, batch, force=force, unattended=False, wait=not detach)
            if not dry_run:
                return await run_batch(context, batch, force=force)
            print_json(preview_json(batch)) if as_json else click.echo(preview_text(batch))
            return None

    summaries = run_until_signal(work)
    if summaries is not None and detach:
        print_json(summaries_json(summaries)) if as_json else click.echo(summaries_text(summaries))
    elif summaries is not None:
        conclude(summaries, as_json)
