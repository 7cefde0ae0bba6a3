"""`earnest verify`."""

import os
import shlex
import sys
from collections.abc import Sequence

import click
import msgspec
from msgspec.structs import replace

from earnest.cli.common import here, json_option, print_json
from earnest.cli.settings import option_flags, overrides_from, settings_for
from earnest.cli.signals import run_until_signal
from earnest.config.layers import file_layer, settings_of, toml_layer
from earnest.config.load import FILE_NAME, user_file
from earnest.config.problems import refuse
from earnest.config.rules import problems_within
from earnest.config.schema import Check, Settings
from earnest.core.errors import EarnestError
from earnest.core.evidence import Evidence
from earnest.engine.engine import launcher_for
from earnest.evidence.rules import rules_for
from earnest.evidence.span import span_of
from earnest.evidence.verifier import Verifier
from earnest.git.repository import Repository
from earnest.views.evidence import evidence_markdown, evidence_text


@click.command("verify")
@click.option("--base", metavar="REF", help="What the change started from. [default: the default branch]")
@click.option("--head", metavar="REF", default="HEAD", show_default=True, help="Where the change ends.")
@click.option(
    "--check", "commands", metavar="COMMAND", multiple=True, help="Run this instead; may be repeated."
)
@click.option("--setup", metavar="COMMAND", help="Prepare each tree with this instead; '' for nothing.")
@click.option("--fresh", is_flag=True, help="Run everything anew, whatever earlier runs showed.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "json"]),
    default="text",
    help="The report's form.",
)
@option_flags("sandbox")
@json_option
def command(
    head: str,
    commands: Sequence[str],
    setup: str | None,
    fresh: bool,
    form: str,
    as_json: bool,
    **flags: str | None,
) -> None:
    """Show whether a change's tests mean something. Needs no model and no forge.

    Runs the checks on the committed change and on its base, the old tests on the new code and the new
    tests on the old code. Exits 0 for confirmed and passed, 1 for needs_review and failed.
    """
    if not all(map(str.strip, commands)):
        raise EarnestError("--check is empty.", "Give it a shell command, such as 'python -m pytest'.")
    repository = here()
    settings = settings_for(repository, overrides_from(flags), needs_agent=False)
    evidence = run_until_signal(lambda: _verify(repository, settings, head, commands, setup, fresh))
    if as_json or form == "json":
        print_json(_document(evidence))
    elif form == "markdown":
        click.echo(evidence_markdown(evidence), nl=False)
    else:
        click.echo(evidence_text(evidence), color=False if os.environ.get("NO_COLOR") else None)
    sys.exit(0 if evidence.verdict in ("confirmed", "passed") else 1)


async def _verify(
    repository: Repository, own: Settings, head: str, commands: Sequence[str], setup: str | None, fresh: bool
) -> Evidence:
    """The checkout's settings say what the machine allows; the base's say how the change is judged."""
    span = await span_of(repository, own.run.base, head, own.forge.remote)
    settings = await _settings_at(repository, span.base)
    flags = [word for run in commands for word in ("--check", run)]
    if commands:
        settings = replace(settings, checks=tuple(Check(run, run) for run in dict.fromkeys(commands)))
    if setup is not None:
        settings = replace(settings, workspace=replace(settings.workspace, setup=setup))
        flags += ["--setup", setup]
    rules = await rules_for(settings, repository, span.base)
    if not commands and own.checks not in (None, rules.checks):
        _say(f"The checks are those of the base, not those of your {FILE_NAME}. To run others, use --check.")
    if (
        head == "HEAD"
        and (await repository.git.attempt("status", "--porcelain", "--untracked-files=no")).text
    ):
        _say("Your uncommitted changes are not part of what is verified.")
    announced = []

    def announce(tree: str) -> None:
        announced.append(tree)
        _say(f"Checking {tree}…")

    verifier = Verifier(repository, rules, launcher_for(repository, own), fresh=fresh, announce=announce)
    evidence = await verifier.verify(span.base, span.head)
    if not announced and not all(check.passed for check in evidence.checks):
        _say("The checks' results are those of an earlier run. If you have mended the machine, add --fresh.")
    return replace(evidence, reproduce=f"{evidence.reproduce} {shlex.join(flags)}".rstrip())


async def _settings_at(repository: Repository, commit: str) -> Settings:
    layers = [file_layer(user_file())]
    committed = await repository.git.attempt("cat-file", "blob", f"{commit}:{FILE_NAME}")
    if committed.ok:
        layers.append(toml_layer(committed.raw, f"{FILE_NAME} of the base, {commit[:12]}"))
        refuse(problems_within(layers[-1]))
    return settings_of(layers)


def _say(progress: str) -> None:
    click.echo(progress, err=True)


def _document(evidence: Evidence) -> dict[str, object]:
    """With every key, which stored records leave out when it has its default."""
    whole = msgspec.structs.asdict
    lists = {"checks": [*map(whole, evidence.checks)], "findings": [*map(whole, evidence.findings)]}
    return whole(evidence) | lists
