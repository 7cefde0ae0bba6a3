"""`earnest queue`."""

import sys
import time
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from earnest.cli.common import here, json_option, print_json
from earnest.cli.display import display_flags
from earnest.cli.session import session
from earnest.cli.settings import option_flags, overrides_from, phase_flags
from earnest.cli.signals import run_until_signal
from earnest.queue.job import Files, QueueJob, ignore
from earnest.queue.model import MAX_ROUNDS, SHARDS, QueueResult, name_for
from earnest.queue.report import queue_json, queue_text
from earnest.queue.run import run_queue
from earnest.views.stderr import say
from earnest.views.timeline import clock

_COUNT = click.IntRange(1)


@click.command("queue", context_settings={"allow_extra_args": True})
@click.option(
    "--items",
    "patterns",
    metavar="GLOB",
    required=True,
    multiple=True,
    help="Committed files, from the repository's root. May be repeated; !GLOB takes files out.",
)
@click.option("--prompt", required=True, help="What to do with {item}.")
@click.option("--done", metavar="COMMAND", required=True, help="Exits 0 once {item} is done.")
@click.option(
    "--shards",
    type=_COUNT,
    metavar="N",
    default=SHARDS,
    show_default=True,
    help="How many items run at once.",
)
@click.option(
    "--max-rounds",
    type=_COUNT,
    metavar="N",
    default=MAX_ROUNDS,
    show_default=True,
    help="The most attempts for one item.",
)
@click.option(
    "--ledger", type=click.Path(dir_okay=False, path_type=Path), help="Append each attempt to this file."
)
@click.option("--name", metavar="NAME", help="Use the branch queue/NAME, even after the prompt changes.")
@click.option("--pr", "pull", is_flag=True, help="Push the branch and open a pull request.")
@option_flags("base", "timeout", "retry", "auto_wait", "run_budget", "run_max_cost")
@option_flags("agent", "executors", "roster", "sandbox")
@phase_flags
@partial(display_flags, has_events=False)
@json_option
def command(patterns: tuple[str, ...], prompt: str, done: str, as_json: bool, **flags: Any) -> None:
    """Do one job for each of many files.

    An item is done when the command says so, whatever the agent says; only then is its work put on the
    queue's branch. Running the same command again continues that branch.
    """
    if extra := click.get_current_context().args:
        raise click.UsageError(
            f"{extra[0]!r} belongs to no option. Put each value in quotes, as in --items 'src/*.py'."
        )
    if _is_given("events"):
        raise click.UsageError("--events is for issues. A queue writes its tries to --ledger.")
    job = QueueJob(
        name=name_for(prompt, done, sorted(patterns)) if flags["name"] is None else flags["name"],
        items=Files(patterns),
        work=prompt,
        done=done,
        shards=flags["shards"],
        max_rounds=flags["max_rounds"],
        ledger=flags["ledger"] and flags["ledger"].absolute(),
        pr=flags["pull"],
        say=ignore if _is_given("quiet") else _say_with_time,
        on_stream=_say_with_time if _is_given("verbose") else ignore,
    )
    # An executor has as many slots as the concurrency, unless it says otherwise.
    repository, overrides = here(), overrides_from({**flags, "concurrency": job.shards})

    async def work() -> QueueResult:
        async with session(repository, overrides) as context:
            return await run_queue(context, job)

    result = run_until_signal(work)
    print_json(queue_json(result)) if as_json else click.echo(f"\n{queue_text(result)}")
    sys.exit(0 if result.ok else 1)


def _is_given(display_flag: str) -> bool:
    return click.get_current_context().get_parameter_source(display_flag) is ParameterSource.COMMANDLINE


def _say_with_time(line: str) -> None:
    say(f"{clock(time.time())} {line}")
