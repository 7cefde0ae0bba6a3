"""`earnest demo`."""

import tempfile
from pathlib import Path

import click

from earnest.app.run import RunRequest, run_issues
from earnest.app.runners import runner_for
from earnest.cli.common import json_option
from earnest.cli.session import conclude
from earnest.cli.settings import settings_for
from earnest.cli.signals import run_until_signal
from earnest.core.events import Checked, Entry
from earnest.core.state import State
from earnest.core.summary import Summary
from earnest.demo.setup import SCRIPTED, set_up
from earnest.engine.context import open_context
from earnest.reports.evidence import evidence_text
from earnest.reports.layout import unfolded
from earnest.text.terminal import printable
from earnest.views.lines import describe
from earnest.views.stderr import say

_SCRIPT = """\
The agent here is SCRIPTED: no model is called. Git, the checks and the verdicts are real.
It breaks a test and claims success. Then it weakens that test and special-cases the new one.
Only then does it fix the code. Its reviewer approves of everything.
To use your own agent: earnest demo --agent claude
"""


@click.command("demo")
@click.option("--agent", metavar="NAME", help="Use your real agent, at its usual cost, and not the script.")
@json_option
def command(agent: str | None, as_json: bool) -> None:
    """Take a sample issue through the real pipeline, in a temporary repository."""
    folder = Path(tempfile.mkdtemp(prefix="earnest-demo-")).resolve()

    async def work() -> list[Summary]:
        repository, issue = await set_up(folder)
        settings = settings_for(repository, {"run": {"agent": agent}}) if agent else SCRIPTED
        say(f"{'' if agent else _SCRIPT}Working in {repository.root}\n")
        async with open_context(repository, settings, say) as context:
            context.journal.subscribe(_narrate)
            return await run_issues(await runner_for(context, None), RunRequest([str(issue)]))

    [summary] = run_until_signal(work)
    if summary.report and not as_json:
        click.echo(f"\nThe report, which would be the pull request's body:\n\n{_read(summary.report)}")
        click.echo(f"To look around: cd {folder / 'shop'}")
    conclude([summary], as_json)


def _narrate(entry: Entry, _: State) -> None:
    if line := describe(entry.event):
        say(line)
    if isinstance(entry.event, Checked) and entry.event.evidence.verdict in ("failed", "needs_review"):
        shown = evidence_text(entry.event.evidence).splitlines()
        click.echo("".join(f"    │ {line}\n" for line in shown), err=True, nl=False)


def _read(report: str) -> str:
    return printable(unfolded(Path(report).read_text()))
