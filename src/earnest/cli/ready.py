"""`earnest ready`."""

from typing import Any

import click

from earnest.app.settings import with_forge_of
from earnest.cli.common import here, json_option
from earnest.cli.completion import complete_issue
from earnest.cli.display import display_flags
from earnest.cli.session import conclude, session
from earnest.cli.settings import evidence_flags, option_flags, overrides_from, phase_flags
from earnest.cli.signals import run_until_signal
from earnest.core.summary import Summary
from earnest.engine.batch import plan_gate
from earnest.engine.issues import read_issues
from earnest.engine.run_batch import run_batch


@click.command("ready")
@click.argument("issue", shell_complete=complete_issue)
@click.option("--branch", help="Judge this branch, which a person wrote. It is neither rebased nor pushed.")
@option_flags(
    *("policy", "max_iterations", "budget", "max_cost", "timeout", "base", "judge", "escalate_effort"),
    *("pr", "retry", "auto_wait", "agent", "executors", "roster", "sandbox", "mcp"),
)
@evidence_flags
@phase_flags
@display_flags
@json_option
def command(issue: str, branch: str | None, as_json: bool, **flags: Any) -> None:
    """Give an issue's work a second, independent review, and fix what it finds.

    Under the policy `ac` every criterion must be shown to be met. Under `a-plus` the findings are fixed too.
    """
    repository = here()
    overrides = with_forge_of(repository, overrides_from(flags), [issue])

    async def work() -> list[Summary]:
        async with session(repository, overrides) as context:
            [found] = await read_issues(context, [issue], by_id=True)
            return await run_batch(context, await plan_gate(context, found, overrides, branch))

    conclude(run_until_signal(work), as_json)
