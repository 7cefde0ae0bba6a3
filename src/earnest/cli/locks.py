"""`earnest locks`."""

import click

from earnest.cli.common import here, json_option, print_json
from earnest.core.summary import iso_time
from earnest.journal.summaries import issue_lock
from earnest.reports.advice import local_time
from earnest.system.locks import holder


@click.command("locks")
@json_option
def command(as_json: bool) -> None:
    """Show which process holds which issue.

    The system releases a lock when its process ends, so none ever needs clearing.
    """
    pattern = issue_lock(here().state_dir, "*")
    held = {path.stem: owner for path in sorted(pattern.parent.glob(pattern.name)) if (owner := holder(path))}
    if as_json:
        locks = [
            {"issue": issue, "pid": o.pid, "host": o.host, "since": iso_time(o.started), "command": o.purpose}
            for issue, o in held.items()
        ]
        print_json({"locks": locks})
        return
    lines = [
        f"#{issue}  {o.purpose}, process {o.pid} on {o.host}, since {local_time(o.started)}"
        for issue, o in held.items()
    ]
    click.echo("\n".join(lines) or "No issue is held.")
