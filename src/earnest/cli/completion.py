"""Shell completion beyond what click knows. Kept light, since it runs at each tab."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from earnest.cli.common import here, summaries_of
from earnest.errors import EarnestError
from earnest.text.terminal import one_line

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

_RECENT = 200


def complete_file(_context: click.Context, _argument: click.Parameter, typed: str) -> list[CompletionItem]:
    """A shell offers no file names of its own to a command that has completion."""
    from click.shell_completion import CompletionItem  # Deferred: only a tab needs it.

    return [CompletionItem(typed, type="file")]


def complete_issue(_context: click.Context, _argument: click.Parameter, typed: str) -> list[CompletionItem]:
    from click.shell_completion import CompletionItem  # Deferred: only a tab needs it.

    try:
        recent = summaries_of(here()).recent(_RECENT)
    except EarnestError:
        return []  # A tab is no place for an error; the command itself will tell it.
    matching = [summary for summary in recent if summary.id.startswith(typed)]
    return [CompletionItem(s.id, help=one_line(f"{s.state}: {s.title}")) for s in matching]
