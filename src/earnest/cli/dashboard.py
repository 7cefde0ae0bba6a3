"""`earnest dashboard`."""

import threading

import click

from earnest.app.extras import require_extra
from earnest.cli.common import here


@click.command("dashboard")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=3456,
    show_default=True,
    help="The port; 0 picks a free one.",
)
@click.option("--open/--no-open", "opens", default=True, help="Open it in the browser. [default: on]")
@click.option("--read-only", is_flag=True, help="Allow no action from the browser.")
def command(port: int, opens: bool, read_only: bool) -> None:
    """Review issues in the browser, live, and answer, approve, revise, resume or abort them.

    Only this machine can reach it. Acting needs the key in the printed address, so keep that to yourself.
    """
    require_extra("web")
    from earnest.views.web.access import new_key, with_key
    from earnest.views.web.server import address_of, listen, server_for

    key = None if read_only else new_key()
    server = server_for(here(), key)
    with listen(port) as listener:
        address = with_key(address_of(listener), key)
        click.echo(f"The dashboard is at {address} (Ctrl-C stops it).")
        if opens:
            # Some browsers do not return until they have the page.
            threading.Thread(target=click.launch, args=(address,), daemon=True).start()
        server.run([listener])
