"""What many commands share. Kept light, since `status` imports it."""

import json
from pathlib import Path

import click

from earnest.errors import EarnestError
from earnest.git.repository import Repository
from earnest.journal.database import FILE_NAME, Database
from earnest.journal.summaries import Summaries
from earnest.system.locks import Lock, holder, try_lock

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")


def here(in_place: bool = False) -> Repository:
    return Repository.containing(Path.cwd(), in_place=in_place)


def sole_process(repository: Repository, purpose: str, fix: str) -> Lock:
    """For a service of which a clone can have only one."""
    path = repository.state_dir / f"{purpose}.lock"
    if lock := try_lock(path, purpose):
        return lock
    owner = holder(path)
    who = f", as process {owner.pid} on {owner.host}" if owner else ""
    raise EarnestError(f"A {purpose} already runs in this clone{who}.", fix)


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2))


def summaries_of(repository: Repository) -> Summaries:
    return Summaries(Database(repository.state_dir / FILE_NAME))
