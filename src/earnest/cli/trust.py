"""`earnest trust`."""

from pathlib import Path

import click

from earnest.app.trust import give_trust, listed, revoke_trust
from earnest.cli.common import here
from earnest.config.load import FILE_NAME, read_sources
from earnest.config.problems import refuse
from earnest.config.subproject import in_project_at


@click.command("trust")
@click.option("--revoke", is_flag=True, help="Take back all that you trusted in this repository.")
def command(revoke: bool) -> None:
    """Allow the settings of earnest.toml that reach beyond the repository.

    Those choose an agent's program, pass on your variables, send a token elsewhere or loosen the
    sandbox. Each is trusted as it stands: if it changes, Earnest asks again.
    """
    repository = here()
    if revoke:
        revoke_trust(repository)
        click.echo(f"Nothing in this repository's {FILE_NAME} is trusted now.")
        return
    sources = read_sources(repository.root, in_project_at(Path.cwd()))
    refuse(sources.problems)
    grants = give_trust(repository, sources)
    click.echo(f"Trusted, until they change:{listed(grants)}" if grants else "Nothing here needs trust.")
