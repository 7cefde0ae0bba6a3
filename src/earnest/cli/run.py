"""`earnest run`."""

from functools import partial
from typing import Any

import click

from earnest.app.run import RunRequest, preview_run, run_issues
from earnest.app.runners import runner_for
from earnest.app.settings import with_forge_of
from earnest.cli.common import here, json_option, print_json
from earnest.cli.completion import complete_file
from earnest.cli.display import display_flags
from earnest.cli.fleet import temporal_option
from earnest.cli.sequant import sequant_flags
from earnest.cli.session import session
from earnest.cli.settings import evidence_flags, option_flags, overrides_from, phase_flags
from earnest.cli.signals import run_until_signal
from earnest.cli.steer import converse_and_conclude
from earnest.core.summary import Summary
from earnest.engine.batch import Arrangement, Batch
from earnest.trackers.references import issue_id
from earnest.views.preview import preview_json, preview_text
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
@click.option("--fresh", is_flag=True, help="Run the checks again on the work so far, without the cache.")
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
@evidence_flags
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
    request = RunRequest(
        references=named,
        overrides=with_forge_of(here(), overrides_from(flags), named),
        label=flags["label"],
        milestone=flags["milestone"],
        require_label=flags["require_label"],
        arrangement=arrangement,
        force=flags["force"],
        fresh=flags["fresh"],
        wait=not flags["detach"],
    )
    if flags["dry_run"]:
        batch = run_until_signal(partial(_preview, request))
        print_json(preview_json(batch)) if as_json else click.echo(preview_text(batch))
        return
    summaries = run_until_signal(partial(_run, request, flags["temporal"]))
    if request.wait:
        converse_and_conclude(summaries, flags["temporal"], as_json)
    print_json(summaries_json(summaries)) if as_json else click.echo(summaries_text(summaries))


async def _preview(request: RunRequest) -> Batch:
    async with session(here(), request.overrides, needs_agent=False) as context:
        return await preview_run(context, request)


async def _run(request: RunRequest, temporal: str | None) -> list[Summary]:
    async with session(here(), request.overrides, needs_agent=temporal is None) as context:
        return await run_issues(await runner_for(context, temporal), request)
