"""`earnest serve`."""

import os
import sys
from pathlib import Path

import click

from earnest.app.extras import require_extra
from earnest.cli.common import here
from earnest.cli.signals import run_until_signal


@click.command("serve")
@click.option(
    "--repository",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="FOLDER",
    help="Work here, for a client that starts it somewhere else.",
)
def command(repository: Path | None) -> None:
    """Offer run, status, logs and verify to an MCP client, over standard input and output."""
    require_extra("mcp")
    from earnest.mcp_server.server import server_for
    from earnest.mcp_server.stdio import serve

    if repository:
        os.chdir(repository)  # Issue files are named from here.
    server = server_for(here())
    if sys.stdin.isatty():
        click.echo("Waiting for an MCP client, which normally starts this itself. Ctrl-C stops it.", err=True)
    run_until_signal(lambda: serve(server))
