"""The `earnest` command. A subcommand is the `command` of its module, imported only when it is used."""

import importlib
import os
import sys

import click

from earnest.core.errors import EarnestError

COMMANDS = (
    *("run", "verify", "status", "resume", "abort", "ready", "queue", "merge", "assess", "daemon"),
    *("logs", "report", "stats", "prompt", "watch", "dashboard", "serve", "worker"),
    *("roster", "locks", "worktree", "clean", "init", "doctor", "trust", "import", "demo"),
)


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = "import_" if cmd_name == "import" else cmd_name
        command: click.Command = importlib.import_module(f"earnest.cli.{module}").command
        return command


@click.group(
    cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(package_name="earnest")
@click.option("--no-color", is_flag=True, help="Plain output, as with NO_COLOR.")
@click.pass_context
def earnest(context: click.Context, no_color: bool) -> None:
    """Take issues to pull requests with coding agents, with evidence that Earnest gathers itself."""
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
