"""`earnest assess`."""

import sys
from typing import Any

import click

from earnest.app.settings import with_forge_of
from earnest.cli.common import here, json_option, print_json
from earnest.cli.completion import complete_file
from earnest.cli.session import session
from earnest.cli.settings import option_flags, overrides_from, phase_flags
from earnest.cli.signals import run_until_signal
from earnest.engine.comments import comment_on_issues
from earnest.engine.issues import read_issues, select
from earnest.errors import EarnestError
from earnest.triage.assess import assess
from earnest.triage.model import Triage
from earnest.triage.report import triage_comment, triage_json, triage_text
from earnest.views.stderr import say


@click.command("assess")
@click.argument("issues", nargs=-1, shell_complete=complete_file)
@click.option("--label", help="Also assess the open issues that have this label.")
@click.option("--milestone", help="Also assess the open issues of this milestone.")
@click.option("--post", is_flag=True, help="Put each assessment on its issue, as one comment.")
@option_flags("base", "concurrency", "timeout", "retry", "auto_wait", "run_budget", "run_max_cost")
@option_flags("agent", "executors", "roster", "sandbox")
@phase_flags
@json_option
def command(issues: tuple[str, ...], post: bool, as_json: bool, **flags: Any) -> None:
    """Triage issues before paying for the work: proceed, clarify, rewrite, merge, park or close.

    Costs one read-only agent call for each issue, and changes nothing without --post. Exits 0 if all were
    assessed, whatever the advice, and 1 if not.
    """
    if not (issues or flags["label"] or flags["milestone"]):
        raise click.UsageError("Name issues, as in `earnest assess 12 13` or `earnest assess --label bug`.")
    repository = here()
    overrides = with_forge_of(repository, overrides_from(flags), issues)

    async def work() -> bool:
        async with session(repository, overrides) as context:
            references = [*issues, *await select(context, flags["label"], flags["milestone"])]
            found = await read_issues(context, references, reconcile_first=False)
            if not found:
                say("No open issue matches.")
            elif post and not any(issue.is_tracked for issue in found):
                raise EarnestError("An issue that is a file cannot be commented on.", "Leave out --post.")
            triage = await assess(context, found) if found else Triage((), ())
            print_json(triage_json(triage, context.spent)) if as_json else click.echo(triage_text(triage))
            assessed = [triaged for triaged in triage.issues if triaged.assessment]
            bodies = {t.issue.id: triage_comment(t) for t in assessed if post and t.issue.is_tracked}
            posted = await comment_on_issues(context, "assess", bodies)
            return posted and len(assessed) == len(found)

    sys.exit(0 if run_until_signal(work) else 1)
