"""The `earnest` command. A subcommand is the `command` of its module, imported only when it is used."""

import importlib
import os
import sys
from pathlib import Path

import click

from earnest.errors import EarnestError

SECTIONS = {
    "Start here": ("demo", "init", "doctor", "trust"),
    "Work": ("run", "verify", "ready", "queue", "merge", "assess"),
    "See and steer": ("status", "logs", "report", "stats", "dashboard", "prompt", "watch", "abort", "resume"),
    "Decide": ("answer", "approve", "revise"),
    "Keep running": ("daemon", "worker", "serve"),
    "Housekeeping": ("roster", "locks", "worktree", "clean", "import"),
}
COMMANDS = tuple(name for names in SECTIONS.values() for name in names)
_INTERRUPTED = 130


class LazyGroup(click.Group):
    """A click group that imports a subcommand only when it is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = "import_" if cmd_name == "import" else cmd_name
        command: click.Command = importlib.import_module(f"earnest.cli.{module}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, names in SECTIONS.items():
            commands = {name: command for name in names if (command := self.get_command(ctx, name))}
            with formatter.section(title):
                formatter.write_dl([(f"{name:9}", c.get_short_help_str(200)) for name, c in commands.items()])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            sys.exit(_INTERRUPTED)


@click.group(
    cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="earnest")
@click.option("--no-color", is_flag=True, help="Plain output, as with NO_COLOR.")
@click.pass_context
def earnest(context: click.Context, no_color: bool) -> None:
    """Take issues to pull requests with coding agents, with evidence that Earnest gathers itself."""
    try:
        Path.cwd()
    except FileNotFoundError as error:  # As after `clean`, in the worktree that it removed.
        raise EarnestError("The current folder has been deleted.", "`cd` to your repository.") from error
    if no_color:
        os.environ["NO_COLOR"] = "1"
    if os.environ.get("NO_COLOR"):
        context.color = False


def main() -> None:
    try:
        earnest(prog_name="earnest")
    except EarnestError as error:
        click.echo(f"error: {error}", err=True)
        sys.exit(error.exit_code)
