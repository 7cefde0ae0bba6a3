"""Shows a run's progress on standard error."""

import time

import click

from earnest.core.events import Entry
from earnest.core.inert import printable
from earnest.core.state import State
from earnest.views.lines import describe


def say(text: str) -> None:
    click.echo(printable(text), err=True)


def print_progress(entry: Entry, _: State) -> None:
    if line := describe(entry.event):
        say(f"{time.strftime('%H:%M:%S', time.localtime(entry.at))} #{entry.issue} {line}")
