"""Finds the tests' inputs and answers in a data file that the change adds and its source names."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from earnest.evidence.special_cases.answers import Answer
from earnest.evidence.special_cases.conditions import Key
from earnest.evidence.special_cases.examples import Example
from earnest.evidence.special_cases.fit import Fit, fit_of, is_fitted
from earnest.evidence.special_cases.functions import Suspect, changed_functions, names_in_tests
from earnest.evidence.special_cases.weights import DATA
from earnest.evidence.syntax.changed_file import ChangedFile
from earnest.evidence.syntax.literals import Value
from earnest.evidence.syntax.source import Source

if TYPE_CHECKING:
    from tree_sitter import Node

Row = tuple[Key, Answer]

_TRANSLATIONS = re.compile(r"locale|i18n|l10n|translation|messages|\blangs?\b", re.IGNORECASE)
_PAIR = re.compile(r"""\s*("[^"]*"|'[^']*'|[^#\s][^=:]*)[=:]\s*(\S.*)""")
_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_MOST_ROWS = 60


class DataFiles:
    """The new data files that the added lines of one source file name."""

    def __init__(self, file: ChangedFile, source: Source, files: Sequence[ChangedFile]) -> None:
        self._tables = [
            (node, other.path, rows)
            for other in files
            if other.new_data and not _TRANSLATIONS.search(other.path)
            if (node := _mention(file, source, PurePosixPath(other.path).name))
            if 0 < len(rows := _rows(other)) <= _MOST_ROWS
        ]
        functions = changed_functions(file, source.root) if self._tables else ()
        self.search_terms = {name for function in functions for name in names_in_tests(file, function)}

    def suspects(self, examples: Sequence[Example]) -> Iterator[Suspect]:
        for node, path, rows in self._tables:
            fits = [(row, fit) for row in rows if (fit := self._fit(row, examples))]
            # A settings file has plain words as keys, so require at least one row whose key is a test's data.
            telling = [
                fit for (key, answer), fit in fits if fit.keys >= DATA and is_fitted(fit, (key,), answer)
            ]
            if telling and 3 * len(fits) >= 2 * len(rows):
                yield Suspect(
                    node, f"It loads {path}, which holds the input and answer of {telling[0].test}."
                )

    def _fit(self, row: Row, examples: Sequence[Example]) -> Fit | None:
        key, answer = row
        called = ((one, min(self.search_terms & one.names, default="")) for one in examples)
        fits = (fit_of((key,), answer, function, one) for one, function in called)
        return max(filter(None, fits), key=lambda fit: (fit.answer, fit.direct), default=None)


def _mention(file: ChangedFile, source: Source, name: str) -> Node | None:
    columns = ((line, source.lines[line - 1].find(name)) for line in sorted(file.shipped_lines))
    return next((source.node_at(line, column) for line, column in columns if column >= 0), None)


def _rows(file: ChangedFile) -> list[Row]:
    """The rows of a data file. The last cell of each is taken as its answer."""
    records = (cells for cells in _records(file.new_data, PurePosixPath(file.path).suffix) if len(cells) > 1)
    return [(Key("", _values(cells[:-1])), Answer("fixed", _values(cells[-1]))) for cells in records]


def _records(text: str, suffix: str) -> list[Sequence[object]]:
    lines = text.splitlines()
    if suffix in (".csv", ".tsv"):
        rows = list(csv.reader(lines, delimiter="," if suffix == ".csv" else "\t"))
        has_header = bool(rows) and all(map(str.isidentifier, rows[0]))
        return [list(map(_cell, row)) for row in rows[has_header:]]
    if suffix != ".json":
        return [list(map(_cell, pair.groups())) for pair in map(_PAIR.fullmatch, lines) if pair]
    with suppress(ValueError, RecursionError):  # The source could not read invalid JSON either.
        return _json_records(json.loads(text, parse_int=float))
    return []


def _json_records(data: object) -> list[Sequence[object]]:
    if isinstance(data, list):
        records = (list(one.values()) if isinstance(one, dict) else one for one in data)
        return [record for record in records if isinstance(record, list)]
    if not isinstance(data, dict):
        return []
    is_wrapper = len(data) == 1 and next(iter(data)).isidentifier()
    return (is_wrapper and _json_records(*data.values())) or list(data.items())


def _cell(text: str) -> Value:
    return float(text) if _NUMBER.fullmatch(text.strip()) else text.strip().strip("\"'")


def _values(data: object) -> tuple[Value, ...]:
    found: list[Value] = []
    stack = [data]
    while stack:
        one = stack.pop()
        if isinstance(one, str | float):
            found.append(one)
        elif isinstance(one, dict | list | tuple):
            stack += one.values() if isinstance(one, dict) else one
    return tuple(found)
