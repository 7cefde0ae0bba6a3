"""One item of a report's lists, as Markdown and for the terminal."""

import textwrap
from collections.abc import Iterator, Sequence

import click

from earnest.core.record import Record
from earnest.reports.layout import folded
from earnest.text.markdown_escaping import code_span, escape_inline, fenced
from earnest.text.phrases import shortened
from earnest.text.terminal import one_line, printable

_DIFF_COLOURS = {"-": "red", "+": "green"}
_LONGEST_NAME = 200
_LONGEST_TEXT = 500
_LONGEST_LINE = 160
_MOST_LINES_UNFOLDED = 4


class Entry(Record, frozen=True):
    """A list item, shown as `lead: names and more: text`, then its blocks. Only `lead` is not escaped."""

    names: Sequence[str] = ()
    text: str = ""
    lead: str = ""
    more: int = 0
    diff: str = ""
    output: str = ""
    log: str = ""


def markdown_item(entry: Entry, marker: str = "-") -> str:
    names = [code_span(shortened(name, _LONGEST_NAME)) for name in entry.names]
    text = escape_inline(shortened(entry.text, _LONGEST_TEXT))
    line = f"{marker} {_sentence(entry.lead and f'**{entry.lead}**', names, entry.more, text)}"
    parts = ((entry.diff, "diff"), (entry.output, ""))
    blocks = "\n".join(fenced("\n".join(_lines(text)), language) for text, language in parts if text)
    if len(_lines(entry.diff) + _lines(entry.output)) > _MOST_LINES_UNFOLDED:
        blocks = "\n" + folded("Before and after" if entry.diff else "Output", blocks) + "\n"
    return "\n".join(filter(None, [line, textwrap.indent(blocks, " " * (len(marker) + 1))]))


def terminal_lines(entry: Entry) -> Iterator[str]:
    names = [click.style(one_line(name), fg="cyan") for name in entry.names]
    lead = entry.lead and click.style(entry.lead, bold=True)
    yield _sentence(lead, names, entry.more, one_line(entry.text))
    for line in _lines(entry.diff):
        yield f"    {click.style(line, fg=_DIFF_COLOURS.get(line[:1]))}"
    for line in _lines(entry.output):
        yield f"    {click.style(f'| {line}', dim=True)}"
    if entry.log:
        yield f"    Log: {printable(entry.log)}"


def _sentence(lead: str, names: Sequence[str], more: int, text: str) -> str:
    subject = ", ".join(names) + (f" and {more} more" if more else "")
    return ": ".join(part for part in (lead, subject, text) if part)


def _lines(block: str) -> list[str]:
    return [shortened(line, _LONGEST_LINE) for line in printable(block).splitlines()]
