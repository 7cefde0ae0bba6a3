"""Writes docs/commands.md from the commands' own help."""

import inspect
from collections import Counter
from pathlib import Path

import click

from earnest.cli.main import earnest

PAGE = Path(__file__).parents[2] / "docs/commands.md"
INTRODUCTION = """\
# Commands

<!-- Made by `make docs` from the commands' help. -->

With `--json`, a command prints one JSON document on standard output and its progress on standard error.
Exit code 2 means that it could not start: it prints the cause and the fix, and has changed nothing.
A signal gives 128 + its number. [Shared options](#shared-options) are explained at the end.
"""


def commands(group, parent):
    for name in group.list_commands(parent):
        context = click.Context(group.get_command(parent, name), parent, name)
        yield context
        if isinstance(context.command, click.Group):
            yield from commands(context.command, context)


def options(context):
    """Each option's row in the help, with its longest name."""
    records = {p: p.get_help_record(context) for p in context.command.params if isinstance(p, click.Option)}
    return {record: max(option.opts, key=len) for option, record in records.items() if record}


def table(records):
    rows = ["| `{}` | {} |".format(*(cell.replace("|", "\\|") for cell in record)) for record in records]
    return "\n".join(["| Option | Meaning |", "|---|---|", *rows, ""])


def section(context, shared):
    command, names = context.command, options(context)
    usage = [piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]"]
    yield f"## {context.command_path}\n"
    if usage:
        yield f"`{context.command_path} {' '.join(usage)}`\n"
    yield inspect.cleandoc(command.help).replace("\b\n", "") + "\n"
    if own := [record for record in names if record not in shared]:
        yield table(own)
    if others := [f"`{name}`" for record, name in names.items() if record in shared]:
        yield f"Shared options: {', '.join(others)}.\n"


def reference():
    contexts = list(commands(earnest, click.Context(earnest, info_name="earnest")))
    uses = Counter(record for context in contexts for record in options(context))
    shared = [record for record, count in uses.items() if count > 1]
    sections = [part for context in contexts for part in section(context, shared)]
    return "\n".join([INTRODUCTION, *sections, "## Shared options\n", table(shared)])


if __name__ == "__main__":
    PAGE.write_text(reference())
