"""`earnest daemon`."""

import gc
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import click

from earnest.app.runners import runner_for
from earnest.cli.common import here, json_option, print_json, sole_process
from earnest.cli.fleet import temporal_option
from earnest.cli.settings import evidence_flags, option_flags, overrides_from, phase_flags, settings_for
from earnest.cli.signals import run_until_signal
from earnest.core.allowlist import CLOSE_NETWORK, OPEN_NETWORK
from earnest.core.options import Options
from earnest.core.summary import CLOSED, SUCCESSFUL
from earnest.daemon.launcher import DaemonOptions, Overrides
from earnest.daemon.loop import Daemon, DaemonResult
from earnest.engine.context import RunContext, open_context
from earnest.errors import EarnestError
from earnest.git.repository import Repository
from earnest.text.durations import parse_duration
from earnest.views.stderr import print_progress, say
from earnest.views.summaries import summaries_json, summaries_text

# Each round is a run of one issue, so a limit for a whole run would only repeat the issue's.
_OPTIONS = [name for name in Options.__struct_fields__ if name not in ("run_budget", "run_max_cost")]


@click.command("daemon")
@click.option("--label", default="earnest", show_default=True, help="Take the open issues with this label.")
@click.option(
    "--interval", default="1m", show_default=True, metavar="TIME", help="Time between polls of the forge."
)
@click.option(
    "--max-rounds",
    type=click.IntRange(0),
    default=5,
    show_default=True,
    metavar="N",
    help="Rounds of work on one open pull request, after which a person is asked.",
)
@click.option("--once", is_flag=True, help="Do what is due and exit, for cron and CI.")
@temporal_option
@option_flags(*_OPTIONS)
@evidence_flags
@phase_flags
@json_option
def command(label: str, interval: str, max_rounds: int, once: bool, as_json: bool, **flags: Any) -> None:
    """Take labelled issues, and look after their pull requests.

    A failed CI run, a comment by someone with write access, or a conflict with the base starts a round:
    a fix, checks, review, a push and a reply. Earnest never merges.
    """
    if as_json and not once:
        raise click.UsageError("--json needs --once. `earnest status --json` tells of a running daemon.")
    if not label.strip():
        raise EarnestError("--label is empty.", "Name the label that hands an issue to Earnest.")
    if not (seconds := parse_duration(interval)):
        raise EarnestError("--interval is zero.", "Give a time such as 30s, or use --once.")
    repository, options = here(), DaemonOptions(label, max_rounds, overrides_from(flags))

    async def work() -> DaemonResult:
        async with _daemon(repository, options, flags["temporal"]) as daemon:
            if not once:
                say(f"Looking every {interval} for issues with the label {label}.")
                gc.set_threshold(10_000)  # With the setting for a quick start, garbage piles up to 40 MB.
                await daemon.serve(seconds)
            return await daemon.once()

    outcome = run_until_signal(work)
    if as_json:
        print_json(summaries_json(outcome.issues))
    elif outcome.issues:
        click.echo(f"\n{summaries_text(outcome.issues)}")
    went_well = all(summary.state in SUCCESSFUL | CLOSED for summary in outcome.issues)
    sys.exit(0 if went_well and not outcome.had_errors else 1)


@asynccontextmanager
async def _daemon(
    repository: Repository, options: DaemonOptions, temporal: str | None
) -> AsyncIterator[Daemon]:
    settings = partial(settings_for, repository, needs_agent=temporal is None)
    async with open_context(repository, settings(options.overrides), say) as polling:
        runner = await runner_for(polling, temporal, "daemon")
        if temporal is None and polling.launcher.network == "open":
            say(f"{OPEN_NETWORK} {CLOSE_NETWORK}")
        await polling.forge()  # Without a token there is no use in starting.
        polling.journal.subscribe(print_progress)

        @asynccontextmanager
        async def context_for_round(overrides: Overrides) -> AsyncIterator[RunContext]:
            forge = await polling.with_forge_of(overrides).forge()
            async with open_context(repository, settings(overrides), say, forge) as context:
                context.journal.subscribe(print_progress)
                yield context

        with sole_process(repository, "daemon", "Stop that one first."):
            yield Daemon(polling, runner, options, context_for_round)
