"""Columns of text for a terminal. Not rich's tables, since `status` must answer before rich could load."""

import os
import sys
import unicodedata
from collections.abc import Sequence
from typing import Literal, NamedTuple

import click

from earnest.text.terminal import one_line

Tone = Literal["plain", "dim", "now", "good", "doubtful", "bad"]

_COLOURS = {"now": "cyan", "good": "green", "doubtful": "yellow", "bad": "red"}
_GAP = "  "
_NARROWEST = 8


class Cell(NamedTuple):
    """A table cell's text and colour."""

    text: str
    tone: Tone = "plain"


class Column(NamedTuple):
    """A table column's heading, alignment and greatest width."""

    heading: str
    align: str = "<"
    """As in a format specification: `<`, `^` or `>`."""
    most: int | None = None
    """Only columns with a limit shrink on a narrow terminal."""


def table(columns: Sequence[Column], rows: Sequence[Sequence[Cell | str]], width: int | None) -> list[str]:
    """The heading, then one line a row. Cells may hold outside text."""
    cells = [[Cell(column.heading, "dim") for column in columns], *([*map(_cleaned, row)] for row in rows)]
    widths = [max(width_of(row[number].text) for row in cells) for number in range(len(columns))]
    widths = _fitted(columns, widths, width)
    return [_GAP.join(map(_padded, row, columns, widths)).rstrip() for row in cells]


def stdout_width() -> int | None:
    if not sys.stdout.isatty():
        return None
    import shutil  # Deferred: it loads three compression libraries.

    return shutil.get_terminal_size().columns


def paint(text: str, tone: Tone) -> str:
    if tone == "plain" or not text or os.environ.get("NO_COLOR"):
        return text
    return click.style(text, dim=True) if tone == "dim" else click.style(text, fg=_COLOURS[tone])


def width_of(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_width_of_character, text))


def clipped(text: str, width: int) -> str:
    if width_of(text) <= width:
        return text
    room = width - 1
    for length, character in enumerate(text):
        room -= _width_of_character(character)
        if room < 0:
            return f"{text[:length].rstrip()}…"
    return text


def _width_of_character(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def _cleaned(cell: Cell | str) -> Cell:
    return Cell(one_line(cell)) if isinstance(cell, str) else Cell(one_line(cell.text), cell.tone)


def _fitted(columns: Sequence[Column], natural: Sequence[int], width: int | None) -> list[int]:
    widths = [min(wanted, column.most or wanted) for column, wanted in zip(columns, natural, strict=True)]
    yielding = [number for number, column in enumerate(columns) if column.most]
    excess = sum(widths) + len(_GAP) * (len(widths) - 1) - width if width and yielding else 0
    for _ in range(excess):
        widest = max(yielding, key=widths.__getitem__)
        if widths[widest] > _NARROWEST:
            widths[widest] -= 1
    return widths


def _padded(cell: Cell, column: Column, width: int) -> str:
    text = clipped(cell.text, width)
    room = width - width_of(text)
    before = {"<": 0, "^": room // 2, ">": room}[column.align]
    return f"{' ' * before}{paint(text, cell.tone)}{' ' * (room - before)}"
