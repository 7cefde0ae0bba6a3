"""`earnest verify`."""

import os
import sys
from collections.abc import Sequence

import click

from earnest.app.verify import verify_change
from earnest.cli.common import here, json_option, print_json
from earnest.cli.settings import evidence_flags, option_flags, overrides_from, settings_for
from earnest.cli.signals import run_until_signal
from earnest.reports.evidence import evidence_json, evidence_markdown, evidence_text


@click.command("verify")
@click.option("--base", metavar="REF", help="What the change started from. [default: the default branch]")
@click.option("--head", metavar="REF", default="HEAD", show_default=True, help="Where the change ends.")
@click.option(
    "--check", "commands", metavar="COMMAND", multiple=True, help="Run this instead; may be repeated."
)
@click.option("--setup", metavar="COMMAND", help="Prepare each tree with this instead; '' for nothing.")
@click.option(
    "--rules", metavar="JSON", help="Judge by these settings, as a report's `Reproduce` line gives them."
)
@click.option("--fresh", is_flag=True, help="Run every check again, without the cache.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "json"]),
    default="text",
    help="The report's form.",
)
@evidence_flags
@option_flags("sandbox", "project")
@json_option
def command(
    head: str,
    commands: Sequence[str],
    setup: str | None,
    rules: str | None,
    fresh: bool,
    form: str,
    as_json: bool,
    **flags: str | None,
) -> None:
    """Show whether a change's tests mean something. Needs no model and no forge.

    Runs the checks on the committed change and on its base, the old tests on the new code and the new
    tests on the old code. Exits 0 for confirmed and passed, 1 for needs_review and failed.
    """
    repository, overrides = here(in_place=True), overrides_from(flags)
    settings = settings_for(repository, overrides, needs_agent=False)
    evidence = run_until_signal(
        lambda: verify_change(repository, settings, overrides, head, commands, setup, fresh, _say, rules)
    )
    if as_json or form == "json":
        print_json(evidence_json(evidence))
    elif form == "markdown":
        click.echo(evidence_markdown(evidence), nl=False)
    else:
        click.echo(evidence_text(evidence), color=False if os.environ.get("NO_COLOR") else None)
    sys.exit(0 if evidence.verdict in ("confirmed", "passed") else 1)


def _say(progress: str) -> None:
    click.echo(progress, err=True)
