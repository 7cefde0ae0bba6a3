"""What many commands share. Kept light, since `status` imports it."""

import json
from pathlib import Path

import click

from earnest.git.repository import Repository

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


def here() -> Repository:
    return Repository.containing(Path.cwd())


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))
