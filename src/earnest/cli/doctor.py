"""`earnest doctor`."""

import sys
from dataclasses import asdict
from pathlib import Path

import click

from earnest.app.doctor import diagnose
from earnest.cli.common import json_option, print_json
from earnest.cli.signals import run_until_signal
from earnest.system.redaction import redact
from earnest.text.terminal import printable
from earnest.views.stderr import say

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@click.command("doctor")
@click.option("--quick", is_flag=True, help="Do not run the checks.")
@click.option("--live", is_flag=True, help="Make one small real call to each executor, at its usual cost.")
@json_option
def command(quick: bool, live: bool, as_json: bool) -> None:
    """Check git, the agent, the sandbox, the forge and the checks, and say how to mend what is wrong.

    Without --live it calls no model. The exit code is 1 if there is a problem.
    """
    found = run_until_signal(lambda: diagnose(Path.cwd(), not quick, say, live))
    healthy = all(diagnosis.status != "problem" for diagnosis in found)
    if as_json:
        print_json({"ok": healthy, "diagnoses": list(map(asdict, found))})
    else:
        for diagnosis in found:
            status = click.style(f"{diagnosis.status:8}", fg=_COLOURS[diagnosis.status])
            text = printable(redact(f"{diagnosis.detail}\n{diagnosis.fix}".strip()))
            click.echo(f"{status} {diagnosis.name:10} " + text.replace("\n", "\n" + " " * 20))
    sys.exit(0 if healthy else 1)
