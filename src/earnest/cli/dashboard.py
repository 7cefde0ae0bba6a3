"""`earnest dashboard`."""

import threading

import click

from earnest.app.extras import require_extra
from earnest.cli.common import here


@click.command("dashboard")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=3456, show_default=True, help="0 takes any free one."
)
@click.option("--open/--no-open", "opens", default=True, help="Open it in the browser. [default: on]")
def command(port: int, opens: bool) -> None:
    """Show issues, evidence, diffs and costs in the browser, live.

    It only reads, and only this machine can reach it.
    """
    require_extra("web")
    from earnest.views.web.server import address_of, listen, server_for

    server = server_for(here())
    with listen(port) as listener:
        address = address_of(listener)
        click.echo(f"The dashboard is at {address} (Ctrl-C stops it).")
        if opens:
            # Some browsers do not return until they have the page.
            threading.Thread(target=click.launch, args=(address,), daemon=True).start()
        server.run([listener])
