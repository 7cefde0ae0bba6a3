"""`earnest merge`."""

import sys
from dataclasses import replace
from typing import Any

import click

from earnest.cli.common import here, json_option, print_json
from earnest.cli.completion import complete_issue
from earnest.cli.session import session
from earnest.cli.settings import option_flags, overrides_from, phase_flags
from earnest.cli.signals import run_until_signal
from earnest.engine.comments import comment_on_pulls
from earnest.engine.context import RunContext
from earnest.engine.lookup import known_summary
from earnest.errors import EarnestError
from earnest.merge_check.branches import Selection, context_for, select_members
from earnest.merge_check.check import check_merge
from earnest.merge_check.ci import with_ci
from earnest.merge_check.report import merge_json, merge_markdown, merge_text

_SECONDS: dict[str, Any] = {"metavar": "SECONDS", "show_default": True}


@click.command("merge")
@click.argument("issues", nargs=-1, shell_complete=complete_issue)
@click.option("--base", "only_base", metavar="BRANCH", help="Only the issues that are meant for this branch.")
@click.option("--scan", is_flag=True, help="Also look for leftovers of what the branches remove.")
@click.option("--resolve", is_flag=True, help="Have an agent resolve conflicts, on a branch of its own.")
@click.option("--post", is_flag=True, help="Put the result on each pull request.")
@click.option("--watch", is_flag=True, help="First wait for the forge's CI on each pull request.")
@click.option("--interval", default=30, type=click.IntRange(1), help="Time between polls of CI.", **_SECONDS)
@click.option(
    "--timeout", "ci_wait", default=1800, type=click.IntRange(0), help="How long to wait for CI.", **_SECONDS
)
@option_flags("sandbox", "agent", "executors", "roster", "run_budget", "run_max_cost")
@phase_flags
@json_option
def command(issues: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Say whether delivered branches are safe together. It merges nothing.

    Combines ISSUES, or all that are delivered, on the newest base, and judges the result as `earnest verify`
    does. Exits 0 if they are safe, and 1 if not or if a person must look.
    """
    repository, overrides = here(), overrides_from(flags)

    async def work() -> bool:
        async with session(repository, overrides, needs_agent=flags["resolve"]) as context:
            named = [known_summary(context.journal.summaries, reference).id for reference in issues]
            context = context_for(context, named)
            selection = await _selected(context, named, flags)
            check = await check_merge(context, selection, scan=flags["scan"], resolve=flags["resolve"])
            print_json(merge_json(check)) if as_json else click.echo(merge_text(check))
            pulls = [member.pull_number for member in check.members if member.pull_number and flags["post"]]
            bodies = {number: merge_markdown(check) for number in pulls}
            posted = await comment_on_pulls(context, "merge", bodies)
            return posted and check.verdict in ("safe", "resolved")

    sys.exit(0 if run_until_signal(work) else 1)


async def _selected(context: RunContext, named: list[str], flags: dict[str, Any]) -> Selection:
    selection = await select_members(context, named, flags["only_base"])
    for flag in ("post", "watch"):
        if flags[flag] and not any(member.pr for member in selection.members):
            raise EarnestError("None of these issues has a pull request.", f"Leave out --{flag}.")
    if not flags["watch"]:
        return selection
    watched = await with_ci(context, selection.members, flags["interval"], flags["ci_wait"])
    return replace(selection, members=watched)
