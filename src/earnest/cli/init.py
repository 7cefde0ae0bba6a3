"""`earnest init`: writes down what was detected."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import msgspec
import tomli_w

from earnest.agents.catalog import installed_harness
from earnest.app.init import plan_to_write
from earnest.cli.common import here
from earnest.cli.signals import run_until_signal
from earnest.config.detect.plan import Plan
from earnest.config.load import FILE_NAME
from earnest.config.schema import Check
from earnest.errors import EarnestError
from earnest.git.repository import Repository
from earnest.system.files import write_atomically
from earnest.text.encoding import decode_text
from earnest.text.terminal import one_line, printable
from earnest.views.stderr import say


@dataclass(frozen=True)
class Checkout:
    """The files of the user's checkout that git does not ignore, committed or not."""

    repository: Repository
    folder: str = "."
    """The folder at which the paths start."""

    def paths(self) -> list[str]:
        listed = self.repository.git.attempt_now("ls-files", "-z", "-co", "--exclude-standard")
        if not listed.ok:
            raise EarnestError(f"git cannot list the files: {listed.error}", kind="git")
        prefix = "" if self.folder == "." else f"{self.folder}/"
        inside = (path for path in listed.paths if path.startswith(prefix))
        return [path.removeprefix(prefix) for path in inside if (self.repository.root / path).is_file()]

    def read(self, path: str) -> str:
        return decode_text((self.repository.root / self.folder / path).read_bytes(), path)


def file_for(found: Plan, agent: str | None) -> str:
    setup = '# setup = "make deps"\n'
    if found.setup:
        setup = _comment(f"From {found.setup_source}.") + tomli_w.dumps({"setup": found.setup})
    checks = [
        _comment(f"From {found.sources[check.name]}.") + f"[[checks]]\n{tomli_w.dumps(_table_of(check))}"
        for check in found.checks
    ]
    left_out = [
        _comment(f"Not taken from {gate.source}: `{gate.what}`. {gate.reason}") for gate in found.not_run
    ]
    no_checks = '# None was detected.\n# [[checks]]\n# name = "tests"\n# run = "make test"\n'
    return (
        "# Earnest's settings for this repository. Whatever is left out is detected or has a default.\n\n"
        "[workspace]\n"
        "# Run in each new tree.\n"
        f"{setup}"
        "# Ignored files that each tree needs; never committed.\n"
        '# copy = [".env"]\n\n'
        "# Earnest runs each check itself, on a clean checkout, before it calls anything ready.\n"
        + ("\n".join(checks) or no_checks)
        + "".join(["\n", *left_out] if left_out else [])
        + "\n[run]\n"
        "# Unset, each person gets their own roster, or the first agent that they have installed.\n"
        f'# agent = "{agent or "claude"}"\n'
    )


def _table_of(check: Check) -> dict[str, Any]:
    return {key: value for key, value in msgspec.to_builtins(check).items() if (key, value) != ("dir", ".")}


def _comment(text: str) -> str:
    return f"# {one_line(text)}\n"


def _current_folder(repository: Repository) -> str:
    """From the root. The top folder of a bare clone stands for the root."""
    current, root = Path.cwd().resolve(), repository.root.resolve()
    return current.relative_to(root).as_posix() if current.is_relative_to(root) else "."


@click.command("init")
@click.option("-f", "--force", is_flag=True, help=f"Replace an existing {FILE_NAME}.")
@click.option("--quick", is_flag=True, help="Take the project's first commands without trying them.")
@click.option("--here", "in_this_folder", is_flag=True, help="Write it for this subfolder, not for the root.")
def command(force: bool, quick: bool, in_this_folder: bool) -> None:
    """Write an earnest.toml with the setup and checks that were detected.

    Where the project's files give several ways to test it, they are tried on HEAD.
    """
    repository = here()
    folder = _current_folder(repository) if in_this_folder else "."
    path = repository.root / folder / FILE_NAME
    if os.path.lexists(path) and not force:
        raise EarnestError(f"{path} already exists.", "Edit it, or replace it with `earnest init --force`.")
    files = Checkout(repository, folder)
    found = run_until_signal(lambda: plan_to_write(repository, files, folder, not quick, say))
    agent = installed_harness()
    if path.is_symlink():
        path.unlink()  # A cloned link could point at any file of the user's.
    write_atomically(path, file_for(found, agent))
    click.echo(f"Wrote {path}")
    setup = f"{found.setup}, from {found.setup_source}" if found.setup else "none detected"
    click.echo(printable(f"  setup  {setup}"))
    for check in found.checks:
        place = "" if check.dir == "." else f" (in {check.dir})"
        click.echo(printable(f"  check  {check.run}{place}, from {found.sources[check.name]}"))
    for gate in found.not_run:
        click.echo(printable(f"  left   {gate.what}, from {gate.source}. {gate.reason}"))
    if not found.checks:
        click.echo("  check  none detected: add one, or every result will need a person's review")
    click.echo(f"  agent  {agent or 'none on the PATH'}")
    click.echo("Commit it, then run `earnest doctor`.")
