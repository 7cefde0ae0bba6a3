"""Writes docs/commands.md from the commands' own help."""

from collections import Counter
from pathlib import Path

import click

from earnest.cli.main import earnest
from earnest.cli.settings import evidence_flags, option_flags

PAGE = Path(__file__).parents[2] / "docs/commands.md"
INTRODUCTION = """\
# Commands

<!-- Made by `make docs` from the commands' help. -->

`earnest COMMAND --help` says more about each command. Exit code 2 means that a command could not start:
it prints the cause and the fix, and has changed nothing. A signal gives 128 + its number. With `--json`,
progress goes to standard error.

Options that several commands take are explained once: [at the end](#shared-options), or in
[Configuration](configuration.md#reference) if they have a setting of the same name.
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


def setting_options():
    """The options that the configuration's reference explains."""
    return options(click.Context(option_flags()(evidence_flags(click.Command("settings")))))


def listed(records):
    return "".join(f"- `{spelling}`: {' '.join(meaning.split())}\n" for spelling, meaning in records)


def section(context, shared):
    command, names = context.command, options(context)
    usage = [piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]"]
    yield f"## {' '.join([context.command_path, *usage])}\n"
    yield " ".join(command.help.partition("\n\n")[0].split()) + "\n"
    if own := [record for record in names if record not in shared]:
        yield listed(own)
    if others := [f"`{name}`" for record, name in names.items() if record in shared]:
        yield f"Shared options: {', '.join(others)}.\n"


def reference():
    contexts = list(commands(earnest, click.Context(earnest, info_name="earnest")))
    uses = Counter(record for context in contexts for record in options(context))
    settings = setting_options()
    shared = [record for record, count in uses.items() if count > 1 and record not in settings]
    sections = [part for context in contexts for part in section(context, {*shared, *settings})]
    return "\n".join([INTRODUCTION, *sections, "## Shared options\n", listed(shared)])


if __name__ == "__main__":
    PAGE.write_text(reference())
