"""Writes docs/commands.md from the commands' own help."""

import inspect
from pathlib import Path

import click

from earnest.cli.main import earnest

PAGE = Path(__file__).parents[2] / "docs/commands.md"
INTRODUCTION = """\
# Commands

<!-- Made by `make docs` from the commands' help. -->

With `--json`, a command prints one JSON document on standard output and its progress on standard error.
Exit code 2 means that it could not start: it prints the cause and the fix, and has changed nothing.
A signal gives 128 + its number.
"""


def sections(group, parent):
    for name in group.list_commands(parent):
        command = group.get_command(parent, name)
        context = click.Context(command, parent, name)
        usage = " ".join(piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]")
        yield f"## {context.command_path}\n\n`{f'{context.command_path} {usage}'.strip()}`\n"
        yield inspect.cleandoc(command.help).replace("\b\n", "") + "\n"
        records = filter(
            None, (p.get_help_record(context) for p in command.params if isinstance(p, click.Option))
        )
        if rows := [
            "| `{}` | {} |".format(*(cell.replace("|", "\\|") for cell in record)) for record in records
        ]:
            yield "\n".join(["| Option | Meaning |", "|---|---|", *rows, ""])
        if isinstance(command, click.Group):
            yield from sections(command, context)


def reference():
    return "\n".join([INTRODUCTION, *sections(earnest, click.Context(earnest, info_name="earnest"))])


if __name__ == "__main__":
    PAGE.write_text(reference())
